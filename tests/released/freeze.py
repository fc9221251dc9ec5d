"""Packs what a released tfgate stores, for tests/e2e/test_released.py.

Usage, in tests/: python -m released.freeze BINARY ARCHIVE FOLDER. FOLDER is a new one, whose path the files record.
"""

import json
import shutil
import sys
import tarfile

from support import servers
from support.sandbox import Sandbox

APP = """
variable "v" {}
module "m" { source = "../modules/m" }
resource "terraform_data" "key" {
  provisioner "local-exec" { command = "echo private >id_rsa; mkdir -p ../inventory; echo web1 >../inventory/hosts" }
}
resource "terraform_data" "app" {
  triggers_replace = var.v
  provisioner "local-exec" { command = "sh own.sh; sh ../scripts/shared.sh" }
}
resource "null_resource" "needs_a_lock_file" {}
"""
ONE = 'terraform {\n  backend "http" {}\n}\nresource "terraform_data" "one" {}\n'


def deployment(version):
    app = {"path": "app", "variables": {"v": version}, "backend": {"type": "http"}}
    return {"version": 1, "name": "d", "stacks": {"app": app}, "gitops": {"recurrence": {"min_interval": "876000h"}}}


def freeze(binary, archive, folder):
    box, states = Sandbox(folder, "terraform"), servers.HttpStates()
    box.binary = "terraform"

    def call(module, check=False, **options):
        path = box.arguments_file(module, options, check)
        result = json.loads(box.run(binary, path).stdout)
        path.unlink()
        assert not result.get("failed"), result["msg"]
        return result

    box.write("app/main.tf", APP)
    box.write("app/own.sh", 'echo own-approved >>"$SEEN"\n')
    box.write("scripts/shared.sh", 'echo shared-approved >>"$SEEN"\n')
    box.write("modules/m/main.tf", 'resource "terraform_data" "in_module" {}\n')
    box.main(ONE)
    with servers.http(states) as url:
        box.env |= {"TF_HTTP_ADDRESS": f"{url}/app", "SEEN": "/dev/null"}
        source = box.write("deployment.yml", deployment(1))
        call("terraform_gitops", src=source)
        box.write("deployment.yml", deployment(2))
        box.write("round.digest", call("terraform_stacks", src=source, state="planned", plan_dir="plans")["digest"])
        for name, module, options in (
            ("stacks-approval", "terraform_stacks", {"src": source}),
            ("project-approval", "terraform", {"project_path": box.project}),
        ):
            (box.root / name).mkdir()
            box.env["TF_HTTP_ADDRESS"] = f"{url}/{'app' if 'src' in options else 'one'}"
            call(module, check=True, _tfgate_approval={"dir": box.root / name}, **options)
        call("terraform", project_path=box.project, state="planned", plan_file="saved.tfplan")
    box.write("placed/main.tf", 'resource "terraform_data" "placed" { triggers_replace = abspath(path.root) }\n')
    call("terraform_stacks", src=box.write("placed.yml", {"name": "p", "stacks": {"placed": {"path": "placed"}}}))
    (box.root / "app.state").write_bytes(states.states["/app"])

    def portable(entry):
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if entry.name.endswith(("/providers", "/tmp")) else entry

    with tarfile.open(archive, "w:gz") as packed:
        packed.add(box.root, ".", filter=portable)
    shutil.rmtree(box.root)


if __name__ == "__main__":
    freeze(*sys.argv[1:])
