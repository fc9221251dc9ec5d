"""Where terracd's ways are not tfgate's own. Its examples are in test_gitops.py."""

import base64
import json
import shutil
import subprocess

from support import servers
from support.projects import ONE, TWO


def terracd(box, ok=True, **config):
    """The file is in a folder of its own, and the command is typed in another."""
    path = box.write("etc/config.yml", {"sources": [{"dir": "src"}]} | config)
    return box.call("terraform_gitops", {"src": str(path), "_tfgate_current": str(box.root)}, ok=ok)


def test_paths_start_at_the_current_folder_and_later_sources_overwrite(box):
    box.write("src/main.tf", ONE)
    box.write("later/main.tf", TWO + 'output "near" { value = file("../given.txt") }')
    box.write("runtime/given.txt", "from the working directory")
    box.script("hook.sh", "touch hooked")
    hooks = {"success": {"command": {"command": "./hook.sh"}}}
    sources = [{"dir": "src"}, {"dir": "later"}]
    result = terracd(box, working_directory="runtime", sources=sources, termination_hooks=hooks)
    assert box.resources("runtime/state/terraform.tfstate") == ["a", "b"] and (box.root / "hooked").exists()
    assert result["stacks"]["main"]["outputs"]["near"]["value"] == "from the working directory"
    box.script("hook.sh", "exit 1")
    failed = terracd(box, False, working_directory="runtime", sources=sources, termination_hooks=hooks)
    assert "The success hook failed" in failed["msg"]
    box.write("etc/src/main.tf", ONE)
    shutil.rmtree(box.root / "src")
    assert "src starts at the current folder" in terracd(box, ok=False)["msg"]


def test_a_state_is_found_where_terracd_or_the_first_release_left_it(box):
    box.main(ONE)
    box.module()
    state = (box.project / "terraform.tfstate").read_text()
    relative = ONE + 'terraform {\n backend "local" { path = "../kept.tfstate" }\n}'
    for text, place in (
        (ONE, "etc/state/terraform.tfstate"),
        (relative, "kept.tfstate"),
        (relative, "code/kept.tfstate"),
    ):
        box.write("code/src/main.tf", text)
        kept = box.write(place, state)
        assert not terracd(box, sources=[{"dir": "code/src"}])["changed"], place
        kept.unlink()
    box.write("kept.tfstate", state)
    box.write("code/kept.tfstate", json.dumps(json.loads(state) | {"lineage": "another"}))
    assert "keep the right one" in terracd(box, ok=False, sources=[{"dir": "code/src"}])["msg"]


def test_a_module_follows_its_branch_and_brings_its_protections(box):
    module = 'resource "terraform_data" "db" {{ triggers_replace = {} }}'
    box.write("module/main.tf", module.format(1))
    rule = {"resource_address": "module.m.terraform_data.db", "operations": ["delete"]}
    box.write("module/db.terracd-fo.yml", {"forbidden_operations": [rule]})
    box.commit(box.root / "module")
    box.write("src/main.tf", f'module "m" {{ source = "git::file://{box.root}/module?ref=main" }}')
    terracd(box)
    box.write("module/main.tf", module.format(2))
    box.commit(box.root / "module")
    assert "refuses to replace module.m.terraform_data.db" in terracd(box, ok=False)["msg"]


def test_a_destroy_runs_once(box):
    box.write("src/main.tf", ONE)
    config = {"command": "destroy", "recurrence": {"min_interval": "1ms"}, "state_store": {"fs": {"enabled": True}}}
    assert [terracd(box, **config)["outcome"]["result"] for _ in range(2)] == ["success", "skip"]


def test_the_record_in_s3_lasts_beyond_the_agent(box, aws):
    box.write("src/main.tf", ONE)
    box.write("keys.yml", {"access_key": "test", "secret_key": "test"})
    bucket = aws.bucket()
    store = {"endpoint": aws.url, "bucket": bucket, "path": "/team a/", "auth": {"key_auth": "keys.yml"}}
    config = {"recurrence": {"min_interval": "1h"}, "state_store": {"s3": store}}
    assert terracd(box, **config)["outcome"]["result"] == "success"
    shutil.rmtree(box.root / ".tfgate")
    assert terracd(box, **config)["outcome"]["result"] == "skip"
    assert list(aws.objects(bucket)) == ["team a/tfgate/config.run.json"]
    store["bucket"] = "missing"
    assert "the bucket missing cannot be read, so nothing was run" in terracd(box, ok=False, **config)["msg"]


def test_a_password_for_git_and_a_hook_that_takes_any_status(box):
    box.write("repo/main.tf", ONE)
    box.commit(box.root / "repo")
    password = "p@ss '$word"

    def answer(method, path, headers, body):
        if path == "/hook":
            return 404, b""
        if headers.get("Authorization") != "Basic " + base64.b64encode(f"ada:{password}".encode()).decode():
            return 401, b"", ("WWW-Authenticate", 'Basic realm="git"')
        command = ["git", "upload-pack", "--stateless-rpc", box.root / "repo"]
        if method == "POST":
            return 200, subprocess.check_output(command, input=body)
        refs = b"001e# service=git-upload-pack\n0000" + subprocess.check_output([*command, "--advertise-refs"])
        return 200, refs, ("Content-Type", "application/x-git-upload-pack-advertisement")

    with servers.http(answer) as url:
        repo = {"url": f"{url}/repo.git", "ref": "main", "auth": {"https": {"password_auth": "login.yml"}}}
        hooks = {"success": {"http_call": {"method": "POST", "endpoint": f"{url}/hook"}}}
        box.write("login.yml", {"username": "ada", "password": "wrong-one"})
        refused = terracd(box, ok=False, sources=[{"repo": repo}])["msg"]
        assert "Authentication failed" in refused and "wrong-one" not in refused
        box.write("login.yml", {"username": "ada", "password": password})
        assert terracd(box, sources=[{"repo": repo}], termination_hooks=hooks)["changed"]
