"""A value reaches Terraform as it was given."""

import random

from support.sandbox import values

ECHO = 'variable "v" {}\noutput "v" { value = var.v }\n'
AWKWARD = ["pa$BUILD_NUMBER-x", "${aws:username}", "%{x}", "a\r\nb", '"', "\\", "$${x}", "é😀\u0085", "", "~", "[1]"]


def random_value(chance, depth=0):
    kind = chance.randrange(6 if depth < 3 else 4)
    if kind == 4:
        return [random_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    if kind == 5:
        return {key: random_value(chance, depth + 1) for key in chance.sample([*AWKWARD, "k8s.io/name"], 3)}
    return [chance.choice(AWKWARD), chance.choice([0, -1.5, 0.1, 2**70 + 1]), chance.random() < 0.5, None][kind]


def test_any_value_survives_plan_apply_and_a_saved_plan(both):
    both.main(ECHO)
    both.env["BUILD_NUMBER"] = "7"
    chance = random.Random(4)
    value = {"fixed": AWKWARD, "large": "x" * 140_000, "random": [random_value(chance) for _ in range(100)]}
    for options in ({"state": "planned", "plan_file": "p"}, {"plan_file": "p"}, {}):
        assert values(both.module(variables={"v": value}, **options)["outputs"]) == {"v": value}


def test_values_take_the_declared_type(both):
    types = {"s": "string", "b": "bool", "l": "list(string)", "m": "map(number)", "n": "string", "t": "list(string)"}
    both.main(
        "".join(f'variable "{name}" {{ type = {kind} }}\n' for name, kind in types.items())
        + 'output "all" { value = [var.s, var.b, var.l, var.m, var.n, var.t] }'
    )
    given = {"s": True, "b": True, "l": '["a"]', "m": "{a = 1}", "n": None, "t": ["x"]}
    assert both.module(variables=given)["outputs"]["all"]["value"] == ["true", True, ["a"], {"a": 1}, None, ["x"]]
    assert 'variable "l": it must be list(string)' in both.refusal(variables=given | {"l": "a, b"})
