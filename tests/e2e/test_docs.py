"""The examples of the manual and of ansible-doc, as a reader would use them."""

import json
import re
import shutil
import sys
import tarfile
import textwrap

import pytest
import yaml
from support.jenkins import Job
from support.tools import REPO, tfgate_binary

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
INVENTORY = REPO / "docs/inventory.md"
WITH_COMMANDS = [page for page in PAGES if "```console" in page.read_text() and page != INVENTORY]
BLOCK = re.compile(r"^( *)```(\w+)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) (\S+)\n")
INFRA = """
variable "name" { type = string }
resource "terraform_data" "server" { input = var.name }
output "addresses" { value = [terraform_data.server.id] }
"""


with tarfile.open(REPO / "tests/released/1.1.0-manual.tar.gz") as archive:
    MANUAL_OF_1_1 = {member.name: archive.extractfile(member).read().decode() for member in archive}


def follow(box, text, folder):
    """Saves a page's files and runs its commands, in the order of the page."""
    shutil.copy(tfgate_binary(), box.temp / "tfgate")
    box.env["PATH"] += f":{box.temp}"
    printed = ""
    for _, language, block in BLOCK.findall(text):
        block = textwrap.dedent(block)
        if name := FILE_NAME.match(block):
            box.write(folder / name[1], block)
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:] if language == "console" else []:
            command, *shown = step.splitlines()
            if "DIGEST" in command:
                command = command.replace("DIGEST", re.search(r"Digest: (\w+)", printed)[1])
            printed = box.run("sh", "-c", command, cwd=folder, ok="FAILED!" not in shown).text
            assert all(line in printed for line in shown), f"{step}\n{printed}"


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.stem)
def test_the_commands_of_a_page(box, page):
    follow(box, page.read_text(), box.clone() if page.name == "README.md" else box.project)


# Each of these lines has its entry in the changelog.
CHANGED_SINCE_1_1 = {
    "docs/stacks.md": {
        "-e tf_state=absent\ndns           applied  0    0       1": (
            "-e tf_state=absent -e tf_environments=dev,prod\n"
            "$ ansible-playbook tfgate.terraform.stacks -e deployment=deployment.yml"
            " -e tf_state=absent -e tf_stacks=dns\n"
            "dns    applied  0    0       1"
        ),
    },
}


@pytest.mark.parametrize(
    "name", sorted(name for name, text in MANUAL_OF_1_1.items() if "```console" in text and "inventory" not in name)
)
def test_the_commands_of_the_manual_of_1_1(box, name):
    text = MANUAL_OF_1_1[name]
    for former, present in CHANGED_SINCE_1_1.get(name, {}).items():
        assert former in text
        text = text.replace(former, present)
    follow(box, text, box.clone() if name == "README.md" else box.project)


def test_the_demo_is_the_example_of_the_readme(box):
    assert (REPO / "demo.yml").read_text().removeprefix("---\n") in (REPO / "README.md").read_text()
    clone = box.clone()
    for _ in range(2):
        shown = box.run("make", "demo", cwd=clone).stdout
        assert (
            shown.index("is not the approved plan") < shown.index("Applied: 2 to add") < shown.index("Configuring 192")
        )
    assert box.run("git", "status", "--short", cwd=clone).stdout == ""


@pytest.mark.parametrize("text", [INVENTORY.read_text(), MANUAL_OF_1_1["docs/inventory.md"]], ids=["now", "1.1"])
def test_the_inventory_page_configures_over_ssh(box, ssh, text):
    variables = ssh.host_variables() | {"ansible_python_interpreter": sys.executable}
    address = variables.pop("ansible_host")
    box.write("project/group_vars/web.yml", variables)
    text = text.replace("192.0.2.10", address).replace("~/shop.conf", f"{box.root}/shop.conf")
    follow(box, text, box.project)
    assert (box.root / "shop.conf").read_text() == "web1.shop.example.com has 5 processes"
    assert "Accepted publickey" in (ssh.key.parent / "sshd.log").read_text()


@pytest.mark.parametrize(
    "text", [(REPO / "docs/jenkins.md").read_text(), MANUAL_OF_1_1["docs/jenkins.md"]], ids=["now", "1.1"]
)
def test_the_jenkins_page(box, text):
    follow(box, text, box.project)
    jenkinsfile = box.project / "Jenkinsfile"
    jenkinsfile.write_text(jenkinsfile.read_text().replace("https://git.example.com/tfgate.git", str(REPO)))
    box.commit(box.project)
    Job(box, box.project).build(ACTION="apply", SIZE="large")
    assert box.resources("state/infra.tfstate") == ["server"]


@pytest.mark.parametrize(
    ("names", "changed"),
    [
        (["module terraform", "module terraform_output", "lookup tf_output", "module plan_stash"], 4),
        (["module terraform_stacks", "lookup stack_output", "module terraform_gitops"], 3),
    ],
)
def test_the_examples_of_ansible_doc(box, names, changed):
    box.write("infra/main.tf", INFRA)
    shutil.copytree(REPO / "terraform_scripts/shop", box.root / "shop", ignore=shutil.ignore_patterns(".*"))
    tasks = []
    for kind, name in map(str.split, names):
        shown = box.run("ansible-doc", "--json", "-t", kind, f"tfgate.terraform.{name}").stdout
        (page,) = json.loads(shown).values()
        assert page["return"]
        tasks += yaml.safe_load(page["examples"])
    assert box.playbook(tasks).changed == changed


@pytest.mark.parametrize("page", [*PAGES, REPO / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = (page.parent / (path or page.name)).read_text(errors="replace")
        headings = [re.sub(r"[^\w -]", "", line).lower() for line in re.findall(r"^##+ (.*)", target, re.MULTILINE)]
        assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings], f"{path}#{anchor}"
