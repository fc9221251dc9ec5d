"""The realm utility's files."""

from support.sandbox import resource_names
from support.tools import tfgate_binary


def test_a_realm(box, ansible):
    order = {"apply": ["global/backend", "global/dns", "environments"], "destroy": ["environments", "global/dns"]}
    box.write("defaults.yaml", {
        "globals": {"company": "default", "region": "west", "zones": ["z"], "modules_dir": "../../modules"},
        "environment_defaults": {"size": 1, "tags": {"a": "1"}},
        "k8_defaults": {"version": "1.17"},
        "node_group_defaults": {"max": 20},
        "default_actions": {"apply": ["terraform init -lock=false", "terraform apply -auto-approve"]},
        "action_order": order,
    })  # fmt: skip
    lab = {"tags": {}, "region": "east", "k8_clusters": {"main": {"node_groups": {"spot": {}}}}}
    box.write(
        "realm.yaml",
        {"globals": {"company": "acme", "realm": "demo", "zones": []}, "environments": {"lab": lab, "prod": {}}},
    )
    box.write("modules/m/main.tf", 'resource "terraform_data" "in_module" {}')
    for folder in ("global/backend", "global/dns"):
        box.write(f"templates/{folder}/main.tf", 'resource "terraform_data" "a" {}')
    box.write(
        "templates/global/dns/apply.sh.j2", f"terraform apply -auto-approve && echo {{{{ realm }}}} >{box.root}/ran\n"
    )
    box.write("templates/deployment/main.tf.j2", """
        module "m" { source = "{{ modules_dir }}/m" }
        {% set cluster = k8_clusters.main %}
        {% set spot = cluster.node_groups.spot %}
        output "all" {
          value = "{{ environment }} {{ region }} {{ zones | length }} {{ tags | length }} {{ cluster.version }} {{ spot.max }}"
        }
        """)  # fmt: skip # noqa: E501

    def play(*flags, **variables):
        return box.play("stacks", *flags, ansible=ansible, deployment="realm.yaml", tf_environments="lab", **variables)

    assert "apply.sh would run" in play("--check").stdout and not (box.root / "ran").exists()
    assert "lab/deployment.all = lab east 0 0 1.17 20" in play().stdout and (box.root / "ran").read_text() == "demo\n"
    play(tf_state="absent")
    states = {str(p.parent.name): resource_names(p.read_text()) for p in box.root.glob(".tfgate/state/**/*.tfstate")}
    assert states == {"backend": ["a"], "dns": ["a"], "deployment": []}


def mako_realm(box, template):
    box.write("defaults.yaml", """
        globals: {company: c, realm: r, public: no, mode: 0644}
        environment_defaults: {subnets: {z: 1, a: 1.10}}
        action_order: {apply: [environments], destroy: [environments]}""")  # fmt: skip
    box.write("realm.yaml", "globals: {realm: dev}\nenvironments: {lab: {}}")
    box.write("templates/deployment/main.tf.mako", template)


def test_mako_sees_what_python_would(box):
    mako_realm(box, """
        output "all" { value = [
        % for name, size in subnets.items():
          "${name}=${size}",
        % endfor
          "${environment} ${public} ${mode} <%text>${"$"}{{ x }}</%text>"] }
        """)  # fmt: skip
    box.write("templates/deployment/both.tf.mako", 'output "both" { value = "template" }')
    box.write("templates/deployment/both.tf", 'output "both" { value = "plain" }')
    run = box.play("stacks", deployment="realm.yaml")
    assert "all = [z=1, a=1.1, lab False 420 ${{ x }}]" in run.stdout and "both = plain" in run.stdout
    assert "both.tf.mako is not used" in run.stderr
    assert "unchanged" in box.run(tfgate_binary(), "plan", "realm.yaml").stdout
    refusal = box.play("stacks", ansible="2.15", deployment="realm.yaml", ok=False).text
    assert "main.tf.mako needs the Python package mako" in refusal


def test_a_new_environment_has_no_lock_table_yet(box, aws):
    box.env |= aws.env
    bucket = aws.bucket()
    block = f'bucket = "{bucket}"\nkey = "${{environment}}"\ndynamodb_table = "{bucket}"'
    mako_realm(box, f'terraform {{\nbackend "s3" {{\n{block}\n}}\n}}\nresource "terraform_data" "a" {{}}')
    assert "its state is not locked" in box.play("stacks", deployment="realm.yaml").stderr
    key = {"AttributeName": "LockID"}
    aws.client("dynamodb").create_table(
        TableName=bucket,
        KeySchema=[key | {"KeyType": "HASH"}],
        AttributeDefinitions=[key | {"AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
    )
    again = box.play("stacks", deployment="realm.yaml")
    assert (
        again.changed == 0 and "not locked" not in again.stderr and resource_names(aws.objects(bucket)["lab"]) == ["a"]
    )


def test_environments_go_in_turn_and_the_first_failure_ends_the_run(box):
    provisioners = """
        provisioner "local-exec" { command = "test ! -e ROOT/fails && echo up ${environment} >>ROOT/log" }
        provisioner "local-exec" {
          when    = destroy
          command = "echo down ${environment} >>ROOT/log"
        }"""
    mako_realm(box, 'resource "terraform_data" "a" {' + provisioners.replace("ROOT", str(box.root)) + "\n}")
    box.write("realm.yaml", "globals: {realm: dev}\nenvironments: {lab: {}, stage: {}, prod: {}}")
    box.write("fails", "")
    assert box.play("stacks", deployment="realm.yaml", ok=False).text.count("which did not succeed") >= 2
    (box.root / "fails").unlink()
    box.play("stacks", deployment="realm.yaml")
    box.play("stacks", deployment="realm.yaml", tf_state="absent", tf_environments="stage")
    box.play("stacks", deployment="realm.yaml", tf_state="absent", tf_environments="prod,lab")
    log = (box.root / "log").read_text().splitlines()
    assert log == ["up lab", "up stage", "up prod", "down stage", "down lab", "down prod"]


def test_a_fixed_path_starts_at_the_destination(box):
    mako_realm(box, 'module "m" { source = "../../../../modules/m" }\noutput "from" { value = module.m.from }')
    box.write("infra/modules/m/main.tf", 'output "from" { value = "the destination" }')
    run = box.play("stacks", deployment="realm.yaml", terraform_stacks_realm_destination="infra/deployments/acme")
    assert "lab/deployment.from = the destination" in run.stdout
