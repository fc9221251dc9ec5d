"""Installed outside the checkout in each of three ways, the module, roles and playbooks do the main job."""

import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest
import yaml
from support.projects import ONE
from support.sandbox import MODULE
from support.tools import REPO, tfgate_binary

# Both systems and both architectures, with the largest binary first. Each pair adds a minute of compiling.
PLATFORMS = ["darwin-amd64", "linux-amd64", "linux-arm64"]
LITTER = ["terraform_scripts/local/terraform.tfstate", "terraform_scripts/shop/.tfgate/state/x", ".tools/x"]
UNWANTED = re.compile(r"\.tfstate|\.tfgate|\.terraform/|\.tools|__pycache__|_test\.go|testdata|^tests|\.git")


def tarball(box, *command):
    clone = box.clone()
    for name in LITTER:
        box.write(f"clone/{name}", "litter")
    box.run(*command, cwd=clone)
    (built,) = (box.root / "dist").glob("tfgate-terraform-*.tar.gz")
    with tarfile.open(built) as archive:
        sizes = {member.name: member.size for member in archive if not member.isdir()}
    assert not list(filter(UNWANTED.search, sizes))
    return built, sizes


def release(box):
    built, sizes = tarball(box, "scripts/build-dist", box.root / "dist", *PLATFORMS)
    binaries = {name: size for name, size in sizes.items() if name.startswith("bin/")}
    assert sorted(binaries) == [f"bin/tfgate-{platform}" for platform in PLATFORMS]
    assert max(binaries.values()) < 20_000_000
    folders = [folder for folder in box.env["PATH"].split(os.pathsep) if not Path(folder, "go").exists()]
    box.env |= {"PATH": os.pathsep.join(folders), "XDG_CACHE_HOME": str(box.root / "cache")}
    assert not shutil.which("go", path=box.env["PATH"])
    return built


def galaxy_build(box):
    return tarball(box, "ansible-galaxy", "collection", "build", "--output-path", box.root / "dist")[0]


def git_url(box):
    return f"git+file://{box.clone()}"


@pytest.mark.parametrize("source_of", [release, galaxy_build, git_url])
def test_the_installed_collection_does_the_main_job(box, source_of):
    source = source_of(box)
    box.env["ANSIBLE_HOME"] = str(box.root / "installed")
    box.run("ansible-galaxy", "collection", "install", source, cwd=box.root / "clone")
    shutil.rmtree(box.root / "clone")
    box.main(ONE)
    shutil.copytree(REPO / "terraform_scripts/shop", box.root / "shop", ignore=shutil.ignore_patterns(".*"))

    def play(name, *flags):
        return box.run("ansible-playbook", f"tfgate.terraform.{name}", *flags).changed

    project, shop = ("-e", "tf_project_path=project"), ("-e", "deployment=shop/deployment.yml tf_stacks=registry")
    assert play("apply", *project, "--check") == 1 and box.resources() == []
    assert play("apply", *project) == 1 and box.resources() == ["a"]
    assert box.playbook([{MODULE: {"project_path": "project"}}]).changed == 0
    assert play("destroy", *project) == 1 and box.resources() == []
    assert (play("stacks", *shop), play("gitops", *shop)) == (1, 0)

    hosts = {"plugin": "tfgate.terraform.stacks", "src": "shop/deployment.yml", "stacks": ["registry"]}
    hosts["hosts"] = {"images": "registry.outputs.address"}
    assert box.inventory(hosts)["images"]["hosts"] == ["registry.example.com"]
    play("command", "-e", "tf_bin_dir=bin")
    assert "unchanged" in box.run("bin/tfgate", "plan", "shop/deployment.yml", "-s", "registry").stdout


def test_galaxy_finds_a_page_for_each_role_and_module(box):
    assert all((role / "README.md").exists() for role in (REPO / "roles").iterdir())
    listed = json.loads(box.run("ansible-doc", "--json", "--list", "tfgate.terraform").stdout)
    assert sorted(listed) == sorted(f"tfgate.terraform.{path.stem}" for path in REPO.glob("plugins/action/*.py"))
    version = yaml.safe_load((REPO / "galaxy.yml").read_text())["version"]
    assert version in box.run(tfgate_binary(), "--version").stdout.split()
    assert f"## {version}\n" in (REPO / "CHANGELOG.md").read_text()


def test_go_install_gives_the_command(box):
    box.env |= {"GOBIN": str(box.root / "bin"), "CGO_ENABLED": "0"}
    box.run("go", "install", "-trimpath", "./module/cmd/tfgate", cwd=box.clone())
    shutil.rmtree(box.root / "clone")
    box.main(ONE)
    box.deploy({"a": {"path": "project", "variables": {"text": "{{ 6 * 7 }}"}}})
    box.run("bin/tfgate", "apply", "deployment.yml", "--auto-approve")
    assert '"42"' in box.stack_state("a")


# The others install their own tools from PyPI. ruff, ansible-lint and the tests of ansible-doc cover much of those.
SANITY_TESTS = [
    "action-plugin-docs",
    "compile",
    "empty-init",
    "ignores",
    "line-endings",
    "no-assert",
    "no-get-exception",
    "no-illegal-filenames",
    "no-smart-quotes",
    "replace-urlopen",
    "shebang",
    "symlinks",
    "use-argspec-type-path",
    "use-compat-six",
]


def test_ansibles_sanity_tests(box):
    box.run("ansible-galaxy", "collection", "install", "-p", box.root / "installed", galaxy_build(box))
    box.env["HOME"] = str(box.root)
    chosen = [f"--test={name}" for name in SANITY_TESTS]
    installed = box.root / "installed/ansible_collections/tfgate/terraform"
    run = box.run("ansible-test", "sanity", "--local", "--python=3.12", *chosen, cwd=installed)
    assert run.text.count("Running sanity test") == len(SANITY_TESTS)
