"""Hosts and outputs, from what is deployed. The shapes of machines are in module/internal/inventory."""

import json

from support.projects import ONE

PLUGIN = {"plugin": "tfgate.terraform.stacks", "src": "deployment.yml"}
HOSTS = """
variable "note" { default = "" }
output "hosts" { value = { web1 = { ansible_host = "192.0.2.1", port_list = [80], note = var.note } } }
output "secret" {
  value     = "HUSH-host"
  sensitive = true
}
"""


def state(*resources):
    head = {"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "l", "outputs": {}}
    return json.dumps(head | {"resources": list(resources)})


def resource(kind, provider, *attributes, mode="managed"):
    secret = [[{"type": "get_attr", "value": "hidden"}]]
    instances = [
        {"index_key": n, "schema_version": 0, "attributes": one | {"hidden": "HUSH"}, "sensitive_attributes": secret}
        for n, one in enumerate(attributes)
    ]
    return {"mode": mode, "type": kind, "name": "web", "provider": f'provider["{provider}"]', "instances": instances}


def machines(box):
    provider = f"registry.{'opentofu.org' if box.tool == 'tofu' else 'terraform.io'}/hashicorp/aws"
    each = [{"private_ip": f"10.0.0.{n}", "tags": {"Role": "db"}} for n in (1, 2)]
    return state(resource("aws_instance", provider, *each), resource("aws_instance", provider, {}, mode="data"))


def test_hosts_of_outputs_are_unique_typed_and_stay_text(box, ansible):
    box.write("s/main.tf", HOSTS)
    box.write("s/terraform.tfvars", 'note = "{{ 7*7 }}"')
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}, "prod": {}})
    box.command("apply", "--auto-approve")
    source = PLUGIN | {"hosts": {"web": "s.outputs.hosts"}, "compose": {"first": "port_list[0] + 1"}}
    assert "each have a host web1" in box.inventory(source, ansible=ansible, ok=False)
    source["name_by_environment"] = True
    found = box.inventory(source | {"groups": {"live": "tfgate_environment == 'prod'"}}, ansible=ansible)
    assert found["web"]["hosts"] == ["dev.web1", "prod.web1"] and found["live"] == found["env_prod"]
    host = found["_meta"]["hostvars"]["dev.web1"]
    assert (host["ansible_host"], host["port_list"], int(host["first"])) == ("192.0.2.1", [80], 81)
    shown = box.playbook([{"debug": {"var": "note"}}], "-i", "hosts.yml", ansible=ansible, hosts="dev.web1").stdout
    assert "{{ 7*7 }}" in shown


def test_what_cannot_be_read_ends_the_run(box):
    box.write("s/main.tf", HOSTS)
    box.deploy({"s": {"path": "s"}})
    source = PLUGIN | {"hosts": {"web": "s.outputs.hosts"}}
    assert "hosts" not in box.inventory(source).get("web", {}) and not (box.root / ".tfgate").exists()
    box.stacks()
    cached = source | {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(box.root / "cache")}
    assert box.inventory(cached)["web"]["hosts"] == ["web1"]
    assert 'did you mean "hosts"' in box.inventory(PLUGIN | {"hosts": {"web": "s.outputs.host"}}, ok=False)
    assert "has no option enviroments" in box.inventory(source | {"enviroments": ["dev"]}, ok=False)
    refusal = box.inventory(PLUGIN | {"hosts": {"web": "s.outputs.secret"}}, ok=False)
    assert "is sensitive" in refusal and "HUSH" not in refusal
    (box.root / ".tfgate/state/d/s/terraform.tfstate").unlink()
    assert "there is no state in" in box.inventory(source, ok=False)
    assert box.inventory(cached)["web"]["hosts"] == ["web1"]


def test_machines_on_s3_are_read_with_no_provider(both, aws):
    both.env |= aws.env
    bucket, commands = aws.bucket(), both.count_processes()
    for name in "abc":
        aws.s3.put_object(Bucket=bucket, Key=f"d/{name}/terraform.tfstate", Body=machines(both))
    both.write("s/main.tf", 'resource "aws_instance" "web" {}')
    config = aws.backend(bucket)
    del config["key"]
    backend = {"type": "s3", "config": config}
    both.deploy({name: {"path": "s"} for name in "abcd"}, defaults={"backend": backend}, ledger=False)
    both.env["TF_CLI_CONFIG_FILE"] = str(
        both.write("none.tfrc", 'provider_installation {\n filesystem_mirror { path = "/none" }\n}')
    )
    before = aws.objects(bucket)
    keyed = [{"key": "tfgate_attributes.tags.Role", "prefix": "role"}]
    found = both.inventory(PLUGIN | {"binary_path": both.binary, "keyed_groups": keyed})
    assert found["stack_b"]["hosts"] == ["b.aws_instance.web.0", "b.aws_instance.web.1"] and "stack_d" not in found
    assert found["_meta"]["hostvars"]["c.aws_instance.web.1"]["ansible_host"] == "10.0.0.2"
    assert len(found["role_db"]["hosts"]) == 6 and "HUSH" not in json.dumps(found)
    assert [name for name in commands() if name != "version"] == ["init"] + ["state"] * 4
    assert aws.objects(bucket) == before

    source = {"plugin": "tfgate.terraform.terraform_state", "backend_type": "s3", "binary_path": both.binary}
    source |= {
        "backend_config": aws.backend(bucket, "d/a/terraform.tfstate"),
        "compose": {"ansible_host": "private_ip"},
    }
    hosts = both.inventory(source)["_meta"]["hostvars"]
    assert {name: host["ansible_host"] for name, host in hosts.items()} == {
        "aws_instance_web_0": "10.0.0.1",
        "aws_instance_web_1": "10.0.0.2",
    }
    assert "there is no state in" in both.inventory(source | {"backend_config": aws.backend(bucket, "typo")}, ok=False)
    assert "NoSuchBucket" in both.inventory(source | {"backend_config": aws.backend("no-such-bucket")}, ok=False)


def test_the_ansible_providers_resources_need_no_provider(box):
    provider = "registry.terraform.io/ansible/ansible"
    hosts = resource("ansible_host", provider, {"name": "h", "groups": ["web"], "variables": {"a": "1"}})
    group = resource("ansible_group", provider, {"name": "site", "children": ["web"], "variables": {"b": "2"}})
    for name, content in (("one", state(hosts)), ("two", state(hosts, group | {"module": "module.m"}))):
        box.write(f"{name}/main.tf", 'resource "ansible_host" "web" {}')
        box.write(f"{name}/terraform.tfstate", content)
    found = box.inventory({"plugin": "tfgate.terraform.terraform_provider", "project_path": ["one", "two"]})
    assert found["site"]["children"] == ["web"] and found["_meta"]["hostvars"] == {"h": {"a": "1", "b": "2"}}
    assert not (box.root / "one/.terraform").exists()


def test_the_lookup_of_a_stacks_output(box, ansible):
    box.write("s/main.tf", ONE)
    box.deploy({"s": {"path": "s", "variables": {"text": "{{ word }}"}}}, environments={"dev": {}})

    def lookup(reference, *flags, ok=True):
        message = f"is {{{{ lookup('tfgate.terraform.stack_output', '{reference}', src='deployment.yml') }}}}"
        return box.playbook([{"debug": {"msg": message}}], *flags, ansible=ansible, ok=ok, vars={"word": "w"}).text

    assert "is (known after apply)" in lookup("s.outputs.text", "--check")
    assert "apply the stack first" in lookup("s.outputs.text", ok=False)
    box.command("apply", "--auto-approve", "--extra-vars", "word=applied")
    assert "is applied" in lookup("dev/s.outputs.text")
    assert "did you mean" in lookup("dev/s.outputs.txet", ok=False)
    message = "{{ lookup('tfgate.terraform.tf_output', 'text', project_path='s') }}"
    assert "stack_output" in box.playbook([{"debug": {"msg": message}}], ansible=ansible, ok=False).stderr
    assert not (box.root / "s/.terraform").exists()


def test_a_result_lists_the_hosts_that_were_created_or_replaced(box, aws):
    box.env |= aws.env
    image = aws.client("ec2").describe_images()["Images"][0]["ImageId"]
    box.write("s/main.tf", f"""
        resource "aws_instance" "web" {{
          count         = 2
          ami           = "{image}"
          instance_type = "t3.micro"
        }}""")  # fmt: skip
    box.deploy({"s": {"path": "s"}}, environments={"dev": {}})
    made = box.stacks()["hosts"]
    listed = box.inventory(PLUGIN)["_meta"]["hostvars"]
    assert len(made) == 2 and {host["name"]: host["address"] for host in made} == {
        name: host["ansible_host"] for name, host in listed.items()
    }
    box.deploy({"s": {"path": "s", "replace": ["aws_instance.web[1]"]}}, environments={"dev": {}})
    (host,) = box.stacks(check=True)["hosts"]
    assert (host["name"], host["action"], host["address"]) == ("dev.s.aws_instance.web.1", "replace", "")
