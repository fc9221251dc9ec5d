"""What an init makes of a lock file lasts until the apply, and no run changes a version that the user has pinned."""

import re
import shutil

import pytest
from support import mirror
from support.projects import ENCRYPTION
from support.providers import LOCK, MAC, Site
from support.sandbox import Sandbox, resource_names, statuses

RANDOM = 'resource "random_pet" "a" {}\n'


@pytest.fixture
def site(both):
    return Site(both)


def release_a_newer(site, name):
    mirror.pack(site.box, name, "3.99.0", site.program(name))


def versions(site):
    return re.findall(r'version\s+= "(.*)"', (site.box.root / "a" / LOCK).read_text())


def from_a_mac(site):
    site.lock("a", MAC, site.zips["null"])
    return {}


def lacking_a_provider(site):
    site.lock_here()
    site.box.write("a/more.tf", RANDOM)
    return {}


def with_one_too_many(site):
    more = site.box.write("a/more.tf", RANDOM)
    site.lock_here()
    more.unlink()
    return {}


def to_be_upgraded(site):
    site.lock_here()
    mirror.pack(site.box, "null", "3.50.0", site.program("null"))
    return {"provider_upgrade": True}


def outdated(site):
    to_be_upgraded(site)
    site.box.write("a/newer.tf", 'terraform {\n required_providers {\n null = { version = "> 3.3.0" }\n}\n}')
    return {"extra_args": {"init": ["-upgrade"]}}


CHANGED_BY_INIT = [from_a_mac, lacking_a_provider, with_one_too_many, to_be_upgraded, outdated]


@pytest.mark.parametrize("lock", CHANGED_BY_INIT)
def test_a_copy_is_applied(box, lock):
    site = Site(box)
    box.deploy({"a": {"path": "a", "copy": True} | lock(site)})
    committed = (box.root / "a" / LOCK).read_text()
    assert site.apply() == {"applied"}
    box.command("destroy", "--auto-approve")
    assert not resource_names(box.stack_state("a"))
    assert (box.root / "a" / LOCK).read_text() == committed


@pytest.mark.parametrize("agent", ["the same", "a new one"])
@pytest.mark.parametrize("copy", [False, True], ids=["in place", "in a copy"])
@pytest.mark.parametrize("lock", CHANGED_BY_INIT)
def test_a_round_is_applied_from_a_new_checkout(box, lock, copy, agent):
    site = Site(box)
    box.deploy({"a": {"path": "a", "copy": copy} | lock(site)})
    committed = (box.root / "a" / LOCK).read_text()
    planned = box.stacks(state="planned", plan_dir="plans")
    box.write(f"a/{LOCK}", committed)
    release_a_newer(site, "null")
    release_a_newer(site, "random")
    if agent == "a new one":
        shutil.rmtree(box.root / ".tfgate")
    assert statuses(box.approve(planned)) == {"a": "applied"}


@pytest.mark.parametrize("lock", CHANGED_BY_INIT)
def test_a_projects_plan_is_applied_from_a_new_checkout(site, lock):
    box = site.box
    options = {"project_path": "a", "plan_file": str(box.root / "saved"), "force_init": True} | lock(site)
    committed = (box.root / "a" / LOCK).read_text()
    box.module(state="planned", **options)
    planned_with = versions(site)
    box.write(f"a/{LOCK}", committed)
    shutil.rmtree(box.root / "a/.terraform")
    release_a_newer(site, "null")
    release_a_newer(site, "random")
    assert box.module(**options)["changed"]
    assert versions(site) == planned_with


def test_an_encrypted_plan(tmp_path):
    site = Site(Sandbox(tmp_path, "tofu"))
    box = site.box
    lacking_a_provider(site)
    box.write("a/encryption.tf", ENCRYPTION)
    committed = (box.root / "a" / LOCK).read_text()
    planned = box.stacks(state="planned", plan_dir="plans", stacks=["a"])
    box.write(f"a/{LOCK}", committed)
    release_a_newer(site, "random")
    shutil.rmtree(box.root / ".tfgate")
    assert statuses(box.approve(planned, stacks=["a"]))["a"] == "applied"
    assert "3.99.0" not in versions(site)


def test_a_plan_does_not_undo_a_pin_that_came_after_it(site):
    box = site.box
    site.lock_here()
    box.deploy({"a": {"path": "a"}})
    planned = box.stacks(state="planned", plan_dir="plans")
    release_a_newer(site, "null")
    box.command("lock", "--upgrade")
    box.approve(planned, ok=False)
    assert versions(site) == ["3.99.0"]
    assert not box.stack_state("a")


def test_a_copy_goes_back_to_the_users_versions(site):
    box = site.box
    box.deploy({"a": {"path": "a", "copy": True} | to_be_upgraded(site)})
    box.stacks(check=True)
    box.deploy({"a": {"path": "a", "copy": True}})
    assert "null v3.3.0" in box.command("exec", "a", "--", "version").stdout


def test_a_copy_keeps_this_platforms_checksum(site):
    site.box.deploy({"a": {"path": "a", "copy": True} | from_a_mac(site)})
    site.apply()
    site.log.write_text("")
    assert site.apply() == {"unchanged"}
    assert site.log.read_text() == ""


def test_a_pin_that_only_a_workspaces_state_needs(site):
    box = site.box
    box.write("a/more.tf", RANDOM)
    site.lock_here()
    pinned = versions(site)
    box.deploy({"a": {"path": "a", "workspace": "w"}})
    site.apply()
    release_a_newer(site, "random")
    (box.root / "a/more.tf").unlink()
    site.keep_only_the_cache()
    assert box.stacks(check=True)["changed"]
    assert versions(site) == pinned
