"""The JSON Schema agrees with the binary."""

import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator
from support.tools import REPO, tfgate_binary

SCHEMA = Draft7Validator(json.loads((REPO / "schemas/deployment.schema.json").read_text()))
NESTED_KEYS = """
version: 1
name: d
x-auth: &auth {ca_cert: a, client_cert: b, client_key: c, password_auth: d}
x-address: &address {base: "http://127.0.0.1/state", query_string: {a: b}}
x-hook: &hook {command: {command: a, args: [b]}, http_call: {method: POST, endpoint: "http://127.0.0.1"}}
defaults:
  backend: {type: s3, config: {}, prefix: p, derive_key: false}
  providers: {aws: {source: a/b, version: "1", config: {}}}
  assume_role: {role_arn: a, external_id: b, session_name: c, duration: 1h}
  forbid: [{address: "*", operations: [create, update, delete], provider: aws}]
  timeouts: {init: 1m, plan: 1m30s, apply: 1.5h, destroy: 1h}
stacks:
  a: {path: a}
  b:
    inputs: {x: {from: a.outputs.x, stub: [1], as: local}}
    sources:
      - dir: b
      - git: {url: "ssh://a/b", ref: main, path: c, ssh_key: d, known_hosts: e, keyrings: [f]}
      - backend_http:
          {filename: b.tf, address: *address, lock_address: *address, unlock_address: *address,
           update_method: PUT, lock_method: PUT, unlock_method: DELETE}
gitops:
  recurrence: {min_interval: 1h, git_triggers: true}
  etcd:
    {prefix: p, endpoints: [a], connection_timeout: 1s, request_timeout: 1s, retry_interval: 1s, retries: 1,
     lock_ttl: 1h, auth: *auth}
  backend_migration: {current_backend: a.tf, next_backend: b.tf}
  hooks: {always: *hook, success: *hook, failure: *hook, skip: *hook}
  metrics: {job_name: j, pushgateway: {url: a, auth: *auth}, terracd_timestamp: true}
"""


@pytest.mark.parametrize(
    ("old", "new", "valid"),
    [
        ("", "", True),
        ("ssh_key", "ssh_kye", False),
        ("plan: 1m30s", "plan: 90", False),
        ("a.outputs.x", "a.x", False),
        ("{path: a}", "{}", False),
        ("update, delete", "destroy", False),
    ],
)
def test_both_give_the_same_verdict(box, old, new, valid):
    text = NESTED_KEYS.replace(old, new)
    assert SCHEMA.is_valid(yaml.safe_load(text)) == valid
    box.run(tfgate_binary(), "graph", box.write("d.yml", text), ok=valid)


def test_the_examples_are_valid():
    manual = "".join(page.read_text() for page in (REPO / "docs").glob("*.md"))
    examples = re.findall(r"```yaml\n# deployment.yml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for text in [*examples, (REPO / "terraform_scripts/shop/deployment.yml").read_text()]:
        SCHEMA.validate(yaml.safe_load(text))
