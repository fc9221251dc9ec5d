"""What each release stored opens whole. tests/released/freeze.py made the archives, in another folder."""

import json
import re
import tarfile

import pytest
from support import servers
from support.sandbox import Sandbox, resource_names, statuses
from support.tools import REPO


@pytest.fixture(params=["1.0.0", "1.1.0"])
def old(tmp_path, request):
    box, states = Sandbox(tmp_path / "checkout", "terraform"), servers.HttpStates()
    with tarfile.open(REPO / f"tests/released/{request.param}.tar.gz") as archive:
        archive.extractall(box.root, filter="tar")
    states.states["/app"] = (box.root / "app.state").read_bytes()
    with servers.http(states) as url:
        box.env |= {"TF_HTTP_ADDRESS": f"{url}/app", "SEEN": str(box.root / "seen")}
        box.states = states.states
        # The server has another port than it had then.
        for ledger in box.root.glob(".tfgate/state/*.ledger.json"):
            ledger.write_text(re.sub(r"http://127\.0\.0\.1:\d+", url, ledger.read_text()))
        yield box


def assert_the_approved_scripts_ran(box):
    assert (box.root / "seen").read_text().split() == ["own-approved", "shared-approved"]


def edit_the_scripts(box):
    for script in ("app/own.sh", "scripts/shared.sh"):
        box.write(script, 'echo edited >>"$SEEN"\n')


def test_a_round_applies_and_the_work_folder_is_carried_over(old):
    edit_the_scripts(old)
    result = old.stacks(plan_dir="plans", plan_digest=(old.root / "round.digest").read_text())
    assert statuses(result) == {"app": "applied"}
    assert_the_approved_scripts_ran(old)
    dry = old.stacks(check=True)
    assert not dry["changed"] and "app/id_rsa" in dry["warnings"][0] and not (old.root / "app/id_rsa").exists()
    result = old.stacks()
    assert not result["changed"] and "app/id_rsa" in result["warnings"][0]
    assert (old.root / "app/id_rsa").read_text() == "private\n"
    assert (old.root / "inventory/hosts").read_text() == "web1\n"
    assert len(list(old.root.glob("**/.terraform.lock.hcl"))) == 1 and "warnings" not in old.stacks()


@pytest.mark.parametrize("old", ["1.1.0"], indirect=True)
def test_a_state_that_holds_a_work_folders_path_is_not_replaced_in_silence(old):
    before = (old.root / ".tfgate/state/p/placed/terraform.tfstate").read_text()
    for check in (True, False):
        message = old.stacks(src=old.root / "placed.yml", check=check, ok=False)["msg"]
        assert "terraform_data.placed holds the path of the copy" in message and "copy: true" in message
    assert (old.root / ".tfgate/state/p/placed/terraform.tfstate").read_text() == before
    accepting = old.write("placed.yml", {"name": "p", "stacks": {"placed": {"path": "placed", "copy": False}}})
    assert old.stacks(src=accepting)["changed"]


def test_a_stranded_state_is_carried_over(old):
    (folder,) = old.root.glob(".tfgate/work/d/app/files/*/*/app")
    newer = json.loads(old.states["/app"])
    (folder / "errored.tfstate").write_text(json.dumps(newer | {"serial": newer["serial"] + 1}))
    assert "an earlier apply could not save its state" in old.stacks(ok=False)["msg"]


def approval_of(box, name):
    result = box.root / name / "result.json"
    digest = json.loads(result.read_text())["digest"]
    result.unlink()
    return {"_tfgate_approval": {"dir": box.root / name, "digest": digest}}


def test_an_approval_of_stacks_is_finished(old):
    edit_the_scripts(old)
    assert statuses(old.stacks(**approval_of(old, "stacks-approval"))) == {"app": "applied"}
    assert_the_approved_scripts_ran(old)


def test_an_approval_of_a_project_is_finished_and_its_result_keeps_its_fields(old):
    old.env["TF_HTTP_ADDRESS"] = old.env["TF_HTTP_ADDRESS"].replace("/app", "/one")
    released = json.loads((old.root / "project-approval/result.json").read_text())
    assert old.module(**approval_of(old, "project-approval"))["changed"]
    assert resource_names(old.states["/one"]) == ["one"]
    now = json.loads((old.root / "project-approval/result.json").read_text())
    assert {key: now[key] for key in released if key not in ("summary", "applied")}.items() <= released.items()


def test_a_saved_plan_applies(old):
    old.env["TF_HTTP_ADDRESS"] = old.env["TF_HTTP_ADDRESS"].replace("/app", "/one")
    assert old.module(plan_file="saved.tfplan")["changed"]
    assert resource_names(old.states["/one"]) == ["one"]
    assert not old.module()["changed"]


def test_the_marker_still_notices_another_backend(old):
    assert "init_reconfigure" in old.refusal(backend_config={"address": old.env["TF_HTTP_ADDRESS"]})


def test_the_run_record_still_counts(old):
    result = old.call("terraform_gitops", {"src": old.root / "deployment.yml"})
    assert result["outcome"]["result"] == "skip" and "the last apply started" in result["summary"]


@pytest.mark.parametrize("old", ["1.1.0"], indirect=True)
def test_a_ledger_keeps_its_entries_and_still_guards_them(old):
    path = old.root / ".tfgate/state/p.ledger.json"
    before = json.loads(path.read_text())
    renamed = old.write("placed.yml", {"name": "p", "stacks": {"new": {"path": "placed", "copy": False}}})
    assert "set moved_from: placed" in old.stacks(src=renamed, ok=False)["msg"]
    old.write("project/other/main.tf", 'output "x" { value = 1 }')
    old.stacks(src=old.write("placed.yml", {"name": "p", "stacks": {"other": {"path": "project/other"}}}))
    after = json.loads(path.read_text())
    assert (before["version"], after["version"]) == (1, 2)
    kept = {key: value for key, value in before["stacks"]["placed"].items() if key != "revision"}
    assert kept.items() <= after["stacks"]["placed"].items()
