"""terraform-worker's and the realm utility's files, bad input, and the command line."""

import json

import pytest
import yaml
from support.projects import UPSTREAM
from support.sandbox import resource_names
from support.tools import REPO, tfgate_binary

WORKER = {
    "worker.yaml": """
        terraform:
          providers:
            "null":
              vars: {version: "~> 3.0"}
          terraform_vars:
            region: {{ aws_region }}
          definitions:
            network:
              path: /definitions/network
            database:
              path: /definitions/rds
              terraform_vars: {unused: 1}
              remote_vars:
                subnet: network.outputs.id
        """,
    "worker.json": """{"terraform": {"terraform_vars": {"region": "{{ aws_region }}"}, "definitions": {
        \t"network": {"path": "/definitions/network"},
        \t"database": {"path": "/definitions/rds", "remote_vars": {"subnet": "network.outputs.id"}}}}}""",
    "worker.hcl": """
        terraform {
          terraform_vars { region = "{{ aws_region }}" }
          definitions {
            network = { path = "/definitions/network" }
            database = {
              path        = "/definitions/rds"
              remote_vars = { subnet = "network.outputs.id" }
            }
          }
        }""",
}


def cli(box, *args, ok=True):
    return box.run(tfgate_binary(), *args, ok=ok)


@pytest.mark.parametrize("name", WORKER)
def test_a_worker_file_finds_its_existing_state(box, aws, name):
    box.env |= aws.env
    bucket = aws.bucket()
    box.write(name, WORKER[name])
    box.write("definitions/network/main.tf", UPSTREAM)
    box.write(
        "definitions/rds/main.tf", 'variable "region" {}\noutput "seen" { value = "${var.region} ${local.subnet}" }'
    )
    box.main(UPSTREAM)
    existing = box.module()["outputs"]["id"]["value"]
    state = (box.project / "terraform.tfstate").read_text()
    aws.s3.put_object(Bucket=bucket, Key="terraform/state/shop/network/terraform.tfstate", Body=state)

    assert "set backend_bucket and deployment" in cli(box, "validate", name, ok=False).stderr
    options = {"deployment": "shop", "backend_bucket": bucket}
    run = box.play("stacks", deployment=name, aws_region="eu", terraform_stacks_worker_options=options)
    assert f"database.seen = eu {existing}" in run.stdout and "network   unchanged" in run.stdout

    flags = ["--worker-option", f"deployment=shop,backend_bucket={bucket}"]
    box.write("converted.yml", cli(box, "convert", name, *flags).stdout)
    assert (
        cli(box, "graph", "converted.yml", "-f", "json").stdout == cli(box, "graph", name, "-f", "json", *flags).stdout
    )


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
          value = "{{ environment }} {{ region }} {{ zones[0] }} {{ tags.a }} {{ cluster.version }} {{ spot.max }}"
        }
        """)  # fmt: skip

    def play(*flags, **variables):
        return box.play("stacks", *flags, ansible=ansible, deployment="realm.yaml", tf_environments="lab", **variables)

    assert "apply.sh would run" in play("--check").stdout and not (box.root / "ran").exists()
    assert "lab/deployment.all = lab east z 1 1.17 20" in play().stdout and (box.root / "ran").read_text() == "demo\n"
    play(tf_state="absent")
    states = {str(p.parent.name): resource_names(p.read_text()) for p in box.root.glob(".tfgate/state/**/*.tfstate")}
    assert states == {"backend": ["a"], "dns": ["a"], "deployment": []}
    box.write("templates/deployment/eks.tf.mako", "")
    assert "eks.tf.mako is a Mako template" in cli(box, "validate", "realm.yaml", ok=False).stderr


@pytest.mark.parametrize(
    ("stacks", "message"),
    [
        ("a: {path: s}\n  b: {paht: s}", 'd.yml:4: unknown key "paht" in b; did you mean "path"?'),
        (
            "app: {path: s}\n  b: {path: s, after: [ap]}",
            'd.yml:4: b refers to stack "ap", which does not exist; did you',
        ),
        ("a: {path: s}\n  b:\n    path: s\n    inputs: {note: a.outputs.idd}", 'd.yml:6: a has no output "idd"'),
        ("a: {path: s, after: b}\n  b: {path: s, after: a}", "d.yml:3: the stacks form a cycle: a -> b -> a"),
        ("a: {path: gone}", "d.yml:3: a: there is no folder"),
        ("a: {path: s, variables: {nots: 1}}", 'd.yml:3: a declares no variable "nots"; did you mean "note"?'),
        ("a: {path: s}\n  a: {path: s}", 'd.yml:4: key "a" is given twice'),
        ("a: &a {path: s, variables: *a}", "does an alias contain itself?"),
        ("a: [", "d.yml:3:"),
        ("a:\n\tpath: s", "line 4 is indented with a tab"),
        ("a:\n    path:\u00a0s\n    keep: true", "line 4 has a no-break space"),
        ("a: {path: s}\n{% if b %}\n{% endif %}", "line 4 has a Jinja statement"),
        ("\n  ".join(f"s{n}: {{path: s}}" for n in range(5001)), "over the limit of 5000 stacks"),
        ("a: &v0 [1]\n" + "".join(f"x-{n}: &v{n + 1} [{f'*v{n},' * 9}]\n" for n in range(9)), "limit of 500000 values"),
        ("#" * (9 << 20), "limit of 8 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_input_is_placed(box, stacks, message):
    box.write("s/main.tf", UPSTREAM)
    box.write("d.yml", f"name: d\nstacks:\n  {stacks}")
    assert message in cli(box, "validate", "d.yml", ok=False).stderr


def test_an_imported_key_that_cannot_be_honoured_is_named(box):
    box.write(
        "w.yaml", "terraform:\n worker_options: {backend: local}\n definitions:\n  a: {path: s, always_apply: true}"
    )
    assert 'w.yaml:4: unknown key "always_apply"' in cli(box, "graph", "w.yaml", ok=False).stderr


def test_a_bom_crlf_anchors_and_merge_keys_read_as_a_clean_file(box):
    box.write(
        "clean.yml", "name: d\nstacks:\n a: {path: s, variables: {note: 1.10, id: '012'}}\n b: {path: s, after: [a]}"
    )
    saved = "\ufeff---\nx-common: &c {path: s}\nname: d\nstacks:\n"
    saved += " a: {<<: *c, variables: {note: 1.10, id: 012}}\n b:\n  <<: [*c]\n  after: a\n"
    (box.root / "saved.yml").write_bytes(saved.replace("\n", "\r\n").encode())
    clean = cli(box, "graph", "clean.yml", "--format=json").stdout
    assert clean == cli(box, "graph", "saved.yml", "--format=json").stdout and "1.10" in clean
    assert [stack["needs"] for stack in json.loads(clean)["stacks"]] == [[], ["a"]]


def test_the_command_line(box):
    shop = REPO / "terraform_scripts/shop/deployment.yml"
    assert cli(box, "validate", shop).stdout == "shop is valid: 5 stacks\n"
    assert "2      dev/app      dev/network, registry" in cli(box, "graph", shop, "-e", "dev").stdout
    assert "s0 --> s3" in cli(box, "graph", shop, "-f", "mermaid").stdout
    assert "tfgate convert FILE" in cli(box, "--help").stdout and 'mean "graph"' in cli(box, "grpah", ok=False).stderr
    assert cli(box, "--version").stdout.split() == [
        "tfgate",
        yaml.safe_load((REPO / "galaxy.yml").read_text())["version"],
    ]


def test_a_quoted_jinja_value_arrives_whole(box, ansible):
    line = r"""a\tb "c", evil: 'd' ${e} é😀 #"""
    lines = line + "\r\n  f\n\x85\u2028"
    box.write("s/main.tf", 'variable "v" {}\noutput "v" { value = var.v }')
    template = """
        name: d  # it's "one
        stacks:
          s:
            path: s
            variables:
              v:
                double: "<{{ lines }}>{{ missing | default("}}") }}"
                single: '{{ line }}'
                list: {{ [1, 2] | to_json }}
                {{ 'entry: 3' }}
        {% for key in ['looped'] %}
                {{ key }}: ["{{ line }}"]
        {% endfor %}
                block: |
                  echo "{{ line }}"
                raw: "{% raw %}{{ kept }}{% endraw %}"
        """
    box.write("d.yml", template)
    box.play("stacks", ansible=ansible, deployment="d.yml", line=line, lines=lines)
    assert json.loads(box.stack_state("s"))["outputs"]["v"]["value"] == {
        "double": f"<{lines}>}}}}",
        "single": line,
        "list": [1, 2],
        "entry": 3,
        "looped": [line],
        "block": f'echo "{line}"\n',
        "raw": "{{ kept }}",
    }
    refused = box.play("stacks", ansible=ansible, deployment="d.yml", line="a\nb", lines="", ok=False)
    assert "d.yml:9: single quotes would lose" in refused.text
