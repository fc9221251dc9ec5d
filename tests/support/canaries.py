"""A distinct secret at each origin, and the search for them."""

import base64
import json
import re
import urllib.parse

from ansible.parsing.vault import VaultLib, VaultSecret

from .sandbox import Sandbox
from .tools import TOOLS

# These go into a URL or a shell's word as they are. The others have what quoting and encoding change.
PLAIN = ["git", "url", "query", "hook", "forge", "environment", "inherited", "jenkins"]
AWKWARD = ["variable", "inline", "vault_file", "included", "looked_up", "former", "backend", "provider", "output"]
AWKWARD += ["flag", "backend_flag"]
CANARIES = {origin: f"Canary-{origin}-4711" for origin in PLAIN}
CANARIES |= {origin: f'Canary "{origin}" 47/11+é' for origin in AWKWARD}
PLANS_AND_STATES = re.compile(r"\.(tfplan|files\.zip)$|\.tfstate")

PROJECT = """
variable "declared" { sensitive = true }
variable "flag" {
  sensitive = true
  default   = ""
}
variable "untracked" { default = {} }
variable "fail" { default = "" }
locals { all = jsonencode([nonsensitive(var.declared), nonsensitive(var.flag), var.untracked]) }
resource "terraform_data" "copies" {
  for_each = var.untracked
  input    = [each.value, base64encode("user:${each.value}"), urlencode(each.value), var.declared]
}
resource "terraform_data" "talks" {
  triggers_replace = [var.fail, var.untracked]
  provisioner "local-exec" {
    environment = { ALL = local.all }
    command     = "echo $SERVICE_TOKEN $OTHER_PASSWORD; printf %s \\"$ALL\\"; test '${var.fail}' != apply"
  }
  lifecycle {
    precondition {
      condition     = var.fail != "plan"
      error_message = "No: ${local.all}"
    }
  }
}
output "secret" {
  value     = format("Canary %q 47/11+é", "output")
  sensitive = true
}
output "copy" { value = var.untracked }
"""
CONSUMER = """
variable "taken" { sensitive = true }
resource "terraform_data" "b" { input = strrev(var.taken) }
"""
POLICY = 'package main\ndeny contains sprintf("%v", [input.variables]) if true\n'


def spellings(text):
    forms = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    forms |= {json.dumps(form)[1:-1] for form in forms}
    forms |= {urllib.parse.quote(text), urllib.parse.quote_plus(text), text.replace('"', "&quot;")}
    return forms | {base64.b64encode(b"x" * offset + text.encode())[4:-4].decode() for offset in range(3)}


def found_in(text):
    return {origin for origin, canary in CANARIES.items() if any(form in text for form in spellings(canary))}


def encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(b"key")).decode()


class Aviary(Sandbox):
    """A sandbox that keeps all that is printed, and has Ansible log all that it can."""

    def __init__(self, root, callback="default"):
        super().__init__(root)
        self.printed, self.planted = [], set()
        collections = next((TOOLS / "test/lib").glob("python3*/site-packages"))
        self.env |= {
            "ANSIBLE_VERBOSITY": "4",
            "ANSIBLE_DIFF_ALWAYS": "true",
            "ANSIBLE_STDOUT_CALLBACK": callback,
            "ANSIBLE_CALLBACKS_ENABLED": "ansible.builtin.junit",
            "JUNIT_OUTPUT_DIR": str(self.root / "junit"),
            "ANSIBLE_LOG_PATH": str(self.root / "ansible.log"),
            "ANSIBLE_VAULT_PASSWORD_FILE": str(self.write("key", "key")),
            "ANSIBLE_COLLECTIONS_PATH": f"{self.env['ANSIBLE_COLLECTIONS_PATH']}:{collections}",
            "OTHER_PASSWORD": CANARIES["inherited"],
        }
        inline = encrypted(CANARIES["inline"]).strip().replace("\n", "\n  ")
        self.plant("plain.json", json.dumps({"canary": {o: CANARIES[o] for o in CANARIES}}))
        self.write("inline.yml", f"from_inline: !vault |\n  {inline}\n")
        in_file = {"from_file": CANARIES["vault_file"], "from_former": CANARIES["former"]}
        self.write("vault.yml", encrypted(json.dumps(in_file)))
        self.write("included.yml", encrypted(f"from_included: '{CANARIES['included']}'"))
        self.write("looked-up.txt", encrypted(CANARIES["looked_up"]))
        self.write("policies/main.rego", POLICY)
        self.variables = ["-e", "@plain.json", "-e", "@inline.yml", "-e", "@vault.yml"]

    def plant(self, name, content):
        self.planted.add(self.write(name, content))

    def run(self, *command, **options):
        run = super().run(*command, **options)
        self.printed.append(run.text)
        return run

    def leaks(self):
        """Gives each origin that shows, with a place."""
        texts = {f"output {number}": text for number, text in enumerate(self.printed)}
        for path in self.root.rglob("*"):
            if path.is_file() and path not in self.planted and not PLANS_AND_STATES.search(path.name):
                texts[str(path.relative_to(self.root))] = path.read_text(errors="replace")
        return {origin: place for place, text in texts.items() for origin in found_in(text)}
