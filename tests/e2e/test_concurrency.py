"""Eight forks on one project each end with their own state."""

import json

import pytest
from support.projects import LOCAL_BACKEND
from support.sandbox import MODULE

HOSTS = [f"h{number}" for number in range(8)]
NAME = "{{ inventory_hostname }}"
PROJECT = 'variable "name" {}\nresource "null_resource" "a" { triggers = { name = var.name } }\n'


@pytest.mark.parametrize("data_dir", [None, f"data/{NAME}"], ids=["shared", "data_dir"])
@pytest.mark.parametrize(
    "apart",
    [
        {"workspace": NAME, "backend_config": {"workspace_dir": "states"}},
        {"backend_config": {"path": f"states/{NAME}/terraform.tfstate"}, "init_reconfigure": True},
    ],
    ids=["workspaces", "backends"],
)
def test_eight_forks_with_a_shared_provider_cache(box, apart, data_dir):
    box.main(PROJECT + LOCAL_BACKEND)
    (box.root / "cache").mkdir()
    box.env["TF_PLUGIN_CACHE_DIR"] = str(box.root / "cache")
    task = {MODULE: box.options(variables={"name": NAME}, data_dir=data_dir, **apart)}
    assert box.playbook([task, task], "-i", ",".join(HOSTS), "-f", "8", hosts="all").changed == 8
    for host in HOSTS:
        (resource,) = json.loads((box.project / f"states/{host}/terraform.tfstate").read_text())["resources"]
        assert resource["instances"][0]["attributes"]["triggers"] == {"name": host}
