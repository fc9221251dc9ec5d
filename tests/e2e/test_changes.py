"""`changed`, the plan's counts and the gate tell the truth about every kind of change."""

import pytest
from support.projects import ONE, TWO
from support.sandbox import actions, values

RENAMED = (
    ONE.replace('"a"', '"c"').replace(".a.", ".c.") + "moved {\n from = terraform_data.a\n to = terraform_data.c\n}"
)
IMPORTED = TWO + 'import {\n to = terraform_data.b\n id = "b"\n}'
FORGOTTEN = "removed {\n from = terraform_data.a\n lifecycle { destroy = false }\n}"
REPLACED_FIRST = """
variable "text" {}
resource "terraform_data" "a" {
  triggers_replace = var.text
  lifecycle { create_before_destroy = true }
}"""


def test_check_mode_returns_the_planned_value_of_a_changed_variable(both):
    both.main('variable "v" {}\noutput "v" { value = var.v }')
    both.module(variables={"v": "old"})
    assert values(both.module(check=True, variables={"v": "new"})["outputs"]) == {"v": "new"}


@pytest.mark.parametrize(
    ("changed_project", "expected", "count"),
    [
        (ONE + 'output "more" { value = 1 }', {}, None),
        (RENAMED, {"terraform_data.c": "move"}, "move"),
        (IMPORTED, {"terraform_data.b": "import"}, "import"),
        (FORGOTTEN, {"terraform_data.a": "forget"}, "forget"),
    ],
    ids=["output", "moved", "import", "removed"],
)
def test_changes_that_no_count_shows(both, changed_project, expected, count):
    both.main(ONE)
    both.module()
    both.main(changed_project)
    for options in ({"check": True}, {"state": "planned", "plan_file": "p"}, {"plan_file": "p", "check_destroy": True}):
        result = both.module(**options)
        assert result["changed"] and actions(result) == expected and (not count or result["plan"][count] == 1)
    assert not both.module()["changed"]


def test_a_create_before_destroy_replacement(both):
    both.main(REPLACED_FIRST)
    both.module(variables={"text": "old"})
    dry = both.module(check=True, variables={"text": "new"}, check_destroy=True)
    assert dry["changed"] and actions(dry) == {"terraform_data.a": "replace"}
    assert (dry["plan"]["add"], dry["plan"]["destroy"]) == (1, 1)
    assert [dry["diff"][side]["data"][0]["change"]["triggers_replace"] for side in ("before", "after")] == [
        "old",
        "new",
    ]
    rule = {"address": "terraform_data.*", "operations": ["delete"]}
    assert "refuses to replace terraform_data.a" in both.refusal(variables={"text": "new"}, forbid=[rule])


def test_check_destroy_judges_data_and_not_text(both):
    both.main(TWO)
    both.module(variables={"text": "todo - destroy later"}, check_destroy=True)
    both.main(ONE)
    assert "check_destroy refuses to delete terraform_data.b" in both.refusal(check_destroy=True)
    assert "check_destroy" in both.refusal(check_destroy=True, state="planned", plan_file="p")
    assert both.resources() == ["a", "b"] and not (both.project / "p").exists()


def test_an_apply_that_fails_halfway_says_what_it_did(both):
    both.main(ONE + """
        resource "terraform_data" "b" {
          depends_on = [terraform_data.a]
          provisioner "local-exec" { command = "echo it broke; false" }
        }""")  # fmt: skip
    result = both.module(ok=False)
    assert result["changed"] and result["rc"] == 1 and " apply " in result["cmd"]
    assert result["applied"] == [{"address": "terraform_data.a", "action": "create"}]
    assert (
        "it broke" in result["msg"] and "main.tf line" in result["stderr"] and "Creation complete" in result["stdout"]
    )
    assert not list(both.temp.iterdir())


def test_flags_reach_terraform(both):
    both.main(TWO)
    result = both.module(targets=["terraform_data.b"], parallelism=2, lock=False, extra_args={"apply": ["-backup=-"]})
    assert both.resources() == ["b"]
    assert {"-parallelism=2", "-lock=false", "-backup=-"} <= set(result["command"].split())
    dry = both.module(check=True, replace=["terraform_data.b"], refresh=False, lock_timeout=3, no_color=False)
    assert actions(dry) == {"terraform_data.a": "create", "terraform_data.b": "replace"}
    assert {"-refresh=false", "-lock-timeout=3s"} <= set(dry["command"].split()) and "\x1b[" in dry["plan"]["text"]
    assert (
        both.module(check=True, extra_args={"plan": ["-var=text=x"]})["diff"]["after"]["data"][0]["change"]["input"]
        == "x"
    )


def test_a_wrong_init_flag_is_named(both):
    both.main("")
    message = both.refusal(extra_args={"init": ["-bogus"]})
    cause = "not defined: -bogus" if both.tool == "terraform" else "does not accept its arguments"
    assert cause in message and "-bogus" in message and "Usage:" not in message


def test_the_projects_text_is_not_taken_for_terraforms_words(both):
    both.main('terraform { required_version = "state migration" }')
    message = both.refusal(force_init=True)
    assert "main.tf" in message and "init_reconfigure" not in message and "Invalid version constraint" in message


def test_init_flags_reach_terraform(box):
    box.main('resource "null_resource" "a" {}')
    (box.root / "no-plugins").mkdir()
    assert "no-plugins" in box.refusal(plugin_paths=[box.root / "no-plugins"])
    assert "use init_migrate_state" in box.refusal(extra_args={"init": ["-force-copy"]})
    commands = box.count_processes()
    for _ in range(2):
        box.module(provider_upgrade=True, check=True)
        assert "init" in commands()


def test_inherited_settings_work_as_with_the_cli(both):
    both.main(TWO)
    both.env |= {
        "TF_WORKSPACE": "dev",
        "TF_DATA_DIR": "data",
        "TF_CLI_ARGS": "-no-color",
        "TF_CLI_ARGS_plan": "-parallelism=2",
        "TF_LOG": "info",
        "TF_LOG_PATH": str(both.root / "tf.log"),
    }
    assert both.module()["workspace"] == "dev"
    assert both.resources("project/terraform.tfstate.d/dev/terraform.tfstate") == ["a", "b"]
    assert "-parallelism=2" in (both.root / "tf.log").read_text()
    assert not (both.project / ".terraform").exists() and "[INFO]" in (both.root / "tf.log").read_text()
