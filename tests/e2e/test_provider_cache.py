"""Stacks share one copy of each provider, whatever their lock files are like, and each gets what its own allows."""

import os
import shutil

import pytest
from support import mirror
from support.providers import LOCK, MAC, NAMES, SLOW, Site
from support.sandbox import Sandbox, statuses
from support.tools import PROVEN


@pytest.fixture
def site(both):
    return Site(both)


def test_locked_here(site):
    locked = site.lock_here()
    assert site.apply() == {"applied"}
    assert site.installs() == 1
    assert site.copies("null") == 1
    assert {(site.box.root / name / LOCK).read_bytes() for name in NAMES} == {locked}


@pytest.mark.parametrize("tool", PROVEN)
def test_the_plan_checks_what_its_init_has_passed_over(tmp_path, tool):
    site = Site(Sandbox(tmp_path, tool))
    box = site.box
    locked = site.lock_here()
    box.deploy({"a": {"path": "a"}})
    site.apply()
    site.installs()
    site.keep_only_the_cache()
    assert site.apply() == {"unchanged"}
    assert "successfully initialized" in site.log.read_text()
    assert "hashicorp/null" not in site.log.read_text()
    assert (box.root / "a" / LOCK).read_bytes() == locked

    site.keep_only_the_cache()
    box.write("a/newer.tf", 'terraform {\n required_providers {\n null = { version = "> 3.3.0" }\n}\n}')
    assert "tfgate lock" in box.stacks(ok=False)["msg"]
    assert (box.root / "a" / LOCK).read_bytes() == locked


@pytest.mark.parametrize("how", [{"provider_upgrade": True}, {"extra_args": {"init": ["-upgrade"]}}], ids=str)
def test_an_upgrade_passes_over_nothing(site, how):
    site.lock_here()
    site.apply()
    site.keep_only_the_cache()
    mirror.pack(site.box, "null", "3.9.9", site.program("null"))
    site.box.deploy({"a": {"path": "a"} | how})
    site.apply()
    assert '"3.9.9"' in (site.box.root / "a" / LOCK).read_text()


def test_a_provider_that_only_the_state_still_has(site):
    site.box.write("a/more.tf", 'resource "random_pet" "a" {}')
    site.apply()
    site.keep_only_the_cache()
    (site.box.root / "a/more.tf").unlink()
    site.lock_as_on_a_mac()
    site.box.deploy({"b": {"path": "b"}, "a": {"path": "a", "after": ["b"]}, "c": {"path": "c"}, "d": {"path": "d"}})
    assert site.apply() == {"applied", "unchanged"}
    assert "random_pet" not in site.box.stack_state("a")


@pytest.mark.parametrize("tool", ["terraform", "terraform-1.5", "terraform-0.13", "tofu", "tofu-1.9"])
def test_not_locked(tmp_path, tool):
    site = Site(Sandbox(tmp_path, tool))
    assert site.apply() == {"applied"}
    assert site.copies("null") == 1
    assert site.apply() == {"unchanged"}
    assert [path.name for path in site.cache.iterdir() if path.is_dir()] == [site.registry]


@pytest.mark.parametrize("tool", ["terraform", "terraform-1.5", "tofu", "tofu-1.9"])
def test_locked_on_another_platform(tmp_path, tool):
    site = Site(Sandbox(tmp_path, tool))
    site.lock_as_on_a_mac()
    expected = {name: site.after_plain_init(name) for name in NAMES}
    assert site.apply() == {"applied"}
    assert site.installs() == 1
    assert {name: (site.box.root / name / LOCK).read_bytes() for name in NAMES} == expected

    site.lock_as_on_a_mac()  # as the next build checks them out
    assert site.apply() == {"unchanged"}
    assert site.installs() <= 1
    assert site.copies("null") == 1


@pytest.mark.parametrize("agent", ["the same", "a new one"])
def test_a_round_that_is_locked_on_another_platform(site, agent):
    site.lock_as_on_a_mac()
    planned = site.box.stacks(state="planned", plan_dir="plans", max_parallel=4)
    site.lock_as_on_a_mac()
    if agent == "a new one":
        shutil.rmtree(site.box.root / ".tfgate")
    assert set(statuses(site.box.approve(planned, max_parallel=4)).values()) == {"applied"}


def test_a_lock_file_that_lacks_a_provider(site):
    for name in NAMES:
        site.lock(name, site.zips["null"])
        site.box.write(f"{name}/more.tf", 'resource "random_pet" "a" {}')
    expected = site.after_plain_init("a")
    assert site.apply() == {"applied"}
    assert {(site.box.root / name / LOCK).read_bytes() for name in NAMES} == {expected}
    assert (site.copies("null"), site.copies("random")) == (1, 1)


def test_a_package_is_not_lent_to_a_stack_whose_lock_file_refuses_it(site):
    site.lock_as_on_a_mac()
    before = site.lock("d", MAC, "zh:" + "0" * 64).read_text()
    site.box.deploy({"a": {"path": "a"}, "d": {"path": "d", "after": ["a"]}})
    result = site.box.stacks(ok=False)
    assert statuses(result) == {"a": "applied", "d": "failed"}
    assert "checksums" in result["msg"]
    assert (site.box.root / "d" / LOCK).read_text() == before


def test_a_read_only_lock_file_stays_as_it_is(site):
    site.lock_as_on_a_mac()
    before = (site.box.root / "d" / LOCK).read_text()
    site.box.deploy({"a": {"path": "a"}, "d": {"path": "d", "after": ["a"], "lockfile": "readonly"}})
    assert statuses(site.box.stacks(ok=None))["a"] == "applied"
    assert (site.box.root / "d" / LOCK).read_text() == before


def test_a_damaged_package_is_replaced(site):
    site.lock_here()
    site.apply()
    site.installs()
    site.program("null", site.cache).write_text("cut short")
    assert site.apply() == {"unchanged"}
    assert site.installs() == 1
    assert site.program("null", site.cache).read_bytes() == site.program("null").read_bytes()


def test_an_install_that_was_cut_short_is_not_kept(site):
    half = f"$TF_PLUGIN_CACHE_DIR/{site.registry}/hashicorp/null/3.3.0/linux_amd64"
    dies = site.box.script(
        f"dies/{site.box.tool}",
        f"""\
        [ "$1" = init ] || exec {site.plain} "$@"
        mkdir -p {half} && echo half > {half}/{site.program("null").name}
        exit 1
        """,
    )
    site.box.stacks(binary_path=dies, ok=False)
    assert site.apply() == {"applied"}


def test_an_install_is_kept_though_the_backend_fails(box):
    site = Site(box)
    box.env["TF_PLUGIN_CACHE_DIR"] = str(box.write("cache/.keep", "").parent)
    box.main(SLOW + 'terraform {\n backend "local" { no_such_setting = 1 }\n}')
    assert "no_such_setting" in box.refusal()
    box.main(SLOW)
    assert box.module()["changed"]
    assert site.installs() == 1


def test_plain_terraform_goes_on_with_the_users_cache(site):
    box = site.box
    cache = box.root / "my cache [1]"
    cache.mkdir()
    box.env["TF_PLUGIN_CACHE_DIR"] = str(cache)
    box.main(SLOW)
    box.module()
    assert "No changes" in box.run(site.plain, "plan", cwd=box.project).stdout
    shutil.rmtree(box.project / ".terraform")
    assert "from the shared cache" in box.run(site.plain, "init", cwd=box.project).stdout


def test_an_init_by_hand_leaves_a_running_provider_alone(site):
    site.lock_as_on_a_mac()
    site.apply()
    site.lock_as_on_a_mac()
    program = site.program("null", site.cache)
    before = program.stat()
    site.box.command("exec", "a", "--", "init", "-upgrade")
    assert (program.stat().st_ino, program.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert site.apply() == {"unchanged"}


def test_a_cache_that_was_cleared(site):
    site.apply()
    shutil.rmtree(site.cache)
    assert "null_resource" in site.box.command("exec", "a", "--", "show").stdout
    assert site.apply() == {"unchanged"}
    assert site.copies("null") == 1


def test_what_a_killed_run_left_goes_after_a_day(site):
    old, recent = (site.box.write(site.cache / f".tfgate-{name}/half", "").parent for name in ("old", "recent"))
    os.utime(old, (0, 0))
    site.apply()
    assert (old.exists(), recent.exists()) == (False, True)


@pytest.mark.parametrize(
    ("tool", "file"), [("terraform", ".terraformrc"), ("tofu", ".tofurc"), ("tofu", "xdg/opentofu/tofurc")]
)
def test_a_cache_in_the_programs_own_configuration(tmp_path, tool, file):
    box = Sandbox(tmp_path, tool)
    site = Site(box)
    cache = box.write("home/cache/.keep", "").parent
    box.write(f"home/{file}", 'plugin_cache_dir = "$HOME/cache"\n' + (box.root / "packed.tfrc").read_text())
    del box.env["TF_CLI_CONFIG_FILE"]
    box.env |= {"HOME": str(box.root / "home"), "XDG_CONFIG_HOME": str(box.root / "home/xdg")}
    site.lock_as_on_a_mac()
    box.module(project_path="a")
    before = site.program("null", cache).stat().st_mtime_ns
    box.module(project_path="b")
    assert site.program("null", cache).stat().st_mtime_ns == before


@pytest.mark.parametrize("name", ["{root}/not/there", "relative"])
def test_a_cache_that_is_yet_to_be_made(site, name):
    box = site.box
    box.env["TF_PLUGIN_CACHE_DIR"] = name = name.format(root=box.root)
    site.lock_here()
    shutil.rmtree(box.root / name, ignore_errors=True)
    assert site.apply() == {"applied"}
    assert site.installs() == 1
    assert site.program("null", box.root / name).is_file()

    shutil.rmtree(box.root / name)
    box.main('resource "terraform_data" "a" {}')
    assert box.module()["changed"]


def test_plugin_paths_are_the_only_source(site):
    site.lock_here()
    site.apply()
    site.box.env["TF_PLUGIN_CACHE_DIR"] = str(site.cache)
    empty = site.box.write("empty/.keep", "").parent
    assert "not found" in site.box.refusal(project_path="a", plugin_paths=[empty], force_init=True)
