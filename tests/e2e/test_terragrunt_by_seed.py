"""Small generated trees, each proven against the real Terragrunt."""

import random

from support.terragrunt import GENERATED_BACKEND, NETWORK, REMOTE_STATE, echo_module, prove

# Expressions by the type that takes them. OUT stands for a dependency's outputs.
LITERALS = {
    "string": [
        '"plain"',
        '"007"',
        '"true"',
        '"a \\"b\\" \\\\ é\\n"',
        '"$${x} %%{y}"',
        "local.label",
        "upper(local.label)",
        "5",
    ],
    "number": ["1.5", '"42"', "12345678901234567890", "length(local.zones)"],
    "bool": ["true", '"false"', "local.label == null"],
    "list(string)": ["[]", "local.zones", '["x", 1, true]', '[for zone in local.zones : "${zone}!"]'],
    "map(string)": ["{}", '{ "a.b" = "c", n = 1 }', "{ (local.label) = local.label }"],
    "any": ["{ a = [1, { b = null }] }", "[1, 2]", "3", "true"],
    None: ['"text"', "4", "false", "[1, 2]", '{ a = "b" }'],
}
WIRES = {
    "string": [
        "OUT.id",
        '"${local.label}-${OUT.id}"',
        "upper(OUT.id)",
        'OUT.ha ? "large" : local.label',
        'join(",", OUT.subnets)',
        "OUT.subnets[1]",
        'OUT.tags["revision"]',
        "OUT.port",
        'OUT.id == "none" ? "wrong" : OUT.id',
        'local.label == "" ? "never" : OUT.tags.revision',
        "cidrsubnet(OUT.cidr, 8, OUT.port - 8000)",
        'try(OUT.tags.missing, "fallback")',
    ],
    "number": ["OUT.port", "OUT.port + length(local.zones)", "length(OUT.subnets)"],
    "bool": ["OUT.ha", "!OUT.ha", "OUT.port > 8001"],
    "list(string)": [
        "OUT.subnets",
        "[OUT.id, local.label]",
        "concat(OUT.subnets, local.zones)",
        "[for s in OUT.subnets : upper(s)]",
    ],
    "map(string)": [
        "OUT.tags",
        "merge(OUT.tags, { at = local.label })",
        "{ vpc = OUT.id }",
        "{ for s in OUT.subnets : s => local.label }",
    ],
    "any": ["OUT.tags", "{ deep = { list = [OUT.port, OUT.ha] } }", "OUT.subnets"],
    None: ["OUT.id", "OUT.port", "OUT.ha", "OUT.subnets", "OUT.tags"],
}
LOCALS = 'locals {\n label = basename(dirname(get_terragrunt_dir()))\n zones = ["z1", "z2"]\n}\n'
MOCKS = 'mock_outputs = { id = "none", cidr = "10.9.0.0/16", port = 8000, ha = true, subnets = ["m", "n"], tags = {} }'
KEYS = ["${path_relative_to_include()}/terraform.tfstate", "acme/${path_relative_to_include()}/tf.tfstate"]


def inputs(chance, types, pools):
    pairs = []
    for name in chance.sample(sorted(types), chance.randint(2, len(types))):
        expression = chance.choice(chance.choice(pools)[types[name]])
        pairs.append(f" {name} = {expression.replace('OUT', 'dependency.net.outputs')}\n")
    return "{\n" + "".join(pairs) + "}"


def generate(chance):
    types = {f"v{number}": chance.choice(list(WIRES)) for number in range(8)}
    backend = chance.choice([REMOTE_STATE, REMOTE_STATE, GENERATED_BACKEND]).replace("KEY", chance.choice(KEYS))
    files = {
        "modules/net/main.tf": NETWORK,
        "modules/app/main.tf": echo_module(types),
        "root.hcl": backend + LOCALS + "inputs = " + inputs(chance, types, [LITERALS]),
    }
    include = 'include "root" { path = find_in_parent_folders("root.hcl") }\n'
    environments = chance.choice([["."], ["."], ["dev"], ["dev", "prod"]])
    networks = ["."] if chance.random() < 0.4 else environments

    def unit(folder, module, text):
        if chance.random() < 0.3:
            files[f"{folder}/{module}/main.tf"] = files[f"modules/{module}/main.tf"]
        else:
            up = "../" if folder == "." else "../../"
            text += f'\nterraform {{ source = "{up}modules{chance.choice(["/", "//"])}{module}" }}'
        files[f"{folder}/{module}/terragrunt.hcl"] = include + text + "\n"

    for folder in networks:
        unit(folder, "net", f'inputs = {{ name = "{folder}" }}')
    for folder in environments:
        path = "../net" if folder in networks else "../../net"
        text = f'dependency "net" {{\n config_path = "{path}"\n {chance.choice([MOCKS, ""])}\n}}\n' + LOCALS
        own = inputs(chance, types, [WIRES, WIRES, LITERALS])
        if chance.random() < 0.3:
            own = f"merge({inputs(chance, types, [WIRES, LITERALS])}, {own})"
        unit(folder, "app", text + "inputs = " + own)
    return files


def test_a_generated_tree(box, aws, seed):
    prove(box, aws, generate(random.Random(seed)))
