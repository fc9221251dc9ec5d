"""Bad input, files as people save them, and the commands that only read a file."""

import json

import pytest
import yaml
from support.projects import UPSTREAM
from support.tools import REPO, tfgate_binary


def cli(box, *args, ok=True):
    return box.run(tfgate_binary(), *args, ok=ok)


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
    assert "\n  convert " in cli(box, "--help").stdout and "mean this?\n\tgraph" in cli(box, "grpah", ok=False).stderr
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
