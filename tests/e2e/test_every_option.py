"""Each option in a module's specification, at each entry point: set, empty and misspelt."""

import json
import re

import pytest
from support.effects import EFFECTS, WITHOUT_EFFECT, Bench, shows
from support.jenkins import adopter
from support.roles import ROLES, options_of
from support.tools import tfgate_binary

OPTIONS = [(module, option) for module in EFFECTS for option in options_of(module)]
EMPTY = {"str": [""], "path": [""], "list": ["", [], [""]], "dict": [{}]}
# An empty list of these is a value like any other.
MAY_LIST_NONE = {"targets", "forbid", "policies", "variables_files", "backend_config_files"}
# With these, leaving it out makes no run wider, and leads to no other state.
MAY_BE_EMPTY = {"report", "replace", "plugin_paths", "binary_path", "data_dir", "work_dir", "max_skip_age", "name"}
PLAYBOOKS = {"terraform": "apply", "terraform_stacks": "stacks", "terraform_gitops": "gitops"}
each_role = pytest.mark.parametrize("role", ROLES, ids=lambda role: role.name)


def misspelt(name):
    return name[:-1] + name[-1] * 2


@pytest.mark.parametrize(("module", "option"), OPTIONS)
def test_in_a_module(tmp_path, module, option):
    bench = Bench(tmp_path / "set")
    refused = bench.call(module, bench.filled(module, {misspelt(option): 1}), ok=False)
    assert misspelt(option) in refused["msg"] and option in refused["msg"].replace(misspelt(option), "")
    for empty in [] if option in MAY_BE_EMPTY else EMPTY.get(options_of(module)[option]["type"], []):
        if empty != {} and (empty != [] or option not in MAY_LIST_NONE):
            assert option in bench.call(module, bench.filled(module, {option: empty}), ok=False)["msg"]
    assert not bench.log.read_text()
    if option not in WITHOUT_EFFECT:
        effect = EFFECTS[module][option]
        given = bench.by_module(module, effect, {option: effect.value})
        left_out = Bench(tmp_path / "unset").by_module(module, effect, {})
        assert shows(effect.sign, given) and not shows(effect.sign, left_out)


@each_role
def test_a_role_is_made_from_its_module(role):
    for path, text in role.files().items():
        assert path.read_text() == text, "see tests/support/roles.py"


def all_set(bench, role):
    values = {option: effect.value for option, effect in EFFECTS[role.name].items()}
    return bench.filled(role.name, values | {option: True for option in WITHOUT_EFFECT & role.options.keys()})


def all_empty(bench, role):
    empties = {option: EMPTY[spec["type"]][0] for option, spec in role.options.items() if spec["type"] in EMPTY}
    return empties | {"src": str(bench.root / "deployment.yml")} if "src" in empties else empties


def as_variables(role, options):
    return {f"{role.name}_{option}": value for option, value in options.items()}


def watch_the_module(bench):
    """Gives a function that reads the options of the module's last call."""
    bench.env["ANSIBLE_CALLBACK_PLUGINS"] = str(bench.root / "callbacks")
    bench.write("callbacks/watch.py", f"""
        import json
        from ansible.plugins.callback import CallbackBase
        class CallbackModule(CallbackBase):
            def v2_runner_on_ok(self, result, **_):
                if "terraform.terraform" in result._task.action:
                    with open("{bench.root}/called.json", "w") as file:
                        json.dump(dict(result._task_fields["args"]), file)
            v2_runner_on_failed = v2_runner_on_ok""")  # fmt: skip
    return lambda: json.loads((bench.root / "called.json").read_text())


# A role, a playbook and a pipeline decide nothing about an option. So it is enough that each arrives as it was given.


@each_role
@pytest.mark.parametrize("options_for", [all_set, all_empty])
@pytest.mark.parametrize("entry", ["role", "playbook"])
def test_each_reaches_the_module(tmp_path, role, options_for, entry):
    bench = Bench(tmp_path)
    called, options = watch_the_module(bench), options_for(bench, role)
    variables = as_variables(role, options)
    if entry == "role":
        task = {"import_role": {"name": f"tfgate.terraform.{role.name}"}, "vars": variables}
        bench.playbook([task], ok=False)
    else:
        bench.play(PLAYBOOKS[role.name], ok=False, **variables)
    assert {option: called().get(option) for option in options} == options


@each_role
def test_a_role_refuses_each_slip(tmp_path, role):
    bench = Bench(tmp_path)
    needed = as_variables(role, bench.filled(role.name, {}))
    slips = [name for name in as_variables(role, role.options) if name not in needed]
    call = {"import_role": {"name": f"tfgate.terraform.{role.name}", "rolespec_validate": False}}
    tasks = [{"block": [call], "rescue": [{"meta": "noop"}], "vars": {misspelt(name): 1}} for name in slips]
    run = bench.playbook(tasks, vars=needed)
    assert all(f"did you mean {name}?" in run.text for name in slips) and not bench.log.read_text()


@each_role
def test_a_playbook_refuses_each_slip(tmp_path, role):
    bench = Bench(tmp_path)
    names = [*as_variables(role, role.options), *(f"tf_{option}" for option in role.of_run)]
    run = bench.play(PLAYBOOKS[role.name], ok=False, **{misspelt(name): 1 for name in names})
    assert all(f"no variable {misspelt(name)};" in run.text for name in names)


@pytest.mark.parametrize("options_for", [all_set, all_empty])
def test_each_reaches_the_module_from_jenkins(tmp_path, options_for):
    bench, role = Bench(tmp_path), ROLES[0]
    called, options = watch_the_module(bench), options_for(bench, role)
    text = json.dumps(as_variables(role, options)).replace("{}", "[:]").replace("{", "[").replace("}", "]")
    tasks = [{"import_role": {"name": "tfgate.terraform.terraform"}}]
    adopter(bench, f"vars: {text}", tasks=tasks).build("FAILURE")
    assert {option: called().get(option) for option in options} == options


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("deployment: 'deployment.yml', vars: [tf_stackss: 'a']", "did you mean tf_stacks?"),
        ("deployment: 'deployment.yml', vars: [release: 'v2']", "does not use the variable release"),
        ("deployment: 'deployment.yml', vars: [tf_stacks: '']", "is empty"),
        ("deployment: 'deployment.yml', environments: []", "environments is empty"),
        ("deployment: ''", "deployment is empty"),
        ("vars: [tf_state: 'absent']", "the action sets tf_state"),
        ("deploymentt: 'deployment.yml'", "has no option 'deploymentt'"),
    ],
)
def test_jenkins_refuses(box, options, said):
    box.deploy({"a": {"path": "."}}, name="project/deployment.yml")
    assert said in adopter(box, options).build("FAILURE").log


# The command and its flag for each option of terraform_stacks, and what shows then.
FLAGS = {
    "binary_path": ("plan --binary={root}/bin/other", "other ran"),
    "base_path": ("plan --base-path={root}/other", "elsewhere"),
    "destroy": ("plan --destroy", "plan .*-destroy"),
    "environments": ("plan --environment=dev", r"\A(?!.*prod/a +unchanged)"),
    "stacks": ("plan --stack=dev/a", r"\A(?!.*prod/a +unchanged)"),
    "plan_dir": ("plan --out={root}/saved", r"\nsaved/manifest.json"),
    "plan_digest": ("apply --plan=plans --digest=000000000000", "digest.*0000"),
    "report": ("plan --report={root}/report.md", r"\nreport.md"),
    "fail_on_changes": ("plan --base-path={root}/other --fail-on-changes", "exit 1"),
    "only_changed": ("plan --only-changed", "nothing changed since"),
    "max_skip_age": ("plan --only-changed --max-skip-age=1ns", "dev/a +unchanged"),
    "cover_previews": ("plan --cover-previews", "covered"),
    "max_parallel": ("plan --max-parallel=0", "at least 1"),
    "work_dir": ("plan --work-dir={root}/work", r"\nwork/"),
    "state_dir": ("apply --auto-approve --state-dir={root}/states", r"\nstates/|/states/"),
    "worker_options": ("plan --worker-option=deployment=x", "no file of terraform-worker"),
    "runway_tags": ("plan --tag=x", "no file of Runway"),
    "realm_destination": ("plan --destination=x", "no file of the realm utility"),
}
# The command and its argument say these, or they are about Ansible's result.
NO_FLAG = {"src", "state", "require_digest", "hide_sensitive_outputs", "keep_workdirs"}


@pytest.mark.parametrize("option", sorted(options_of("terraform_stacks").keys() - NO_FLAG))
def test_on_the_command_line(tmp_path, option):
    bench = Bench(tmp_path)
    bench.stacks()
    bench.stacks(state="planned", plan_dir="plans")
    bench.log.write_text("")
    line, sign = FLAGS[option]
    *before, flag = line.split()
    words = [*before, "chain.yml" if option == "cover_previews" else "deployment.yml", "--binary", bench.binary]
    assert not shows(sign, bench.by_command(*words))
    assert shows(sign, bench.by_command(*words, flag))


@pytest.mark.parametrize("command", ["plan", "apply", "destroy", "output", "history", "lock", "validate", "graph"])
def test_each_flag_is_refused_when_empty_or_misspelt(tmp_path, command):
    bench = Bench(tmp_path)
    flags = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", bench.run(tfgate_binary(), command, "--help").stdout, re.MULTILINE)
    assert "--stack" in flags
    flags.remove("--help")
    unattended = ["--auto-approve"] if "--auto-approve" in flags else []
    for flag in flags:
        for given in (f"{flag}=", misspelt(flag)):
            run = bench.run(tfgate_binary(), command, "deployment.yml", *unattended, given, ok=False)
            assert run.code == 2 and flag.lstrip("-") in run.stderr
