import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import servers
from support.imported import ImportingSandbox
from support.sandbox import Sandbox


def pytest_addoption(parser):
    parser.addoption("--repeat", type=int, default=1, help="how often to run each interrupt test")
    parser.addoption("--examples", type=int, default=6, help="how many seeds each generated test takes")


def pytest_generate_tests(metafunc):
    if "attempt" in metafunc.fixturenames:
        metafunc.parametrize("attempt", range(metafunc.config.getoption("repeat")))
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("examples")))


@pytest.fixture
def box(tmp_path, request):
    """A sandbox with the default tool."""
    if request.path.name.startswith("test_import_"):
        return ImportingSandbox(tmp_path)
    return Sandbox(tmp_path)


@pytest.fixture(params=["terraform", "tofu"])
def both(tmp_path, request):
    """A sandbox with Terraform, and one with OpenTofu."""
    return Sandbox(tmp_path, request.param)


@pytest.fixture(params=["2.15", "2.20"])
def ansible(request):
    return request.param


@pytest.fixture(scope="session")
def aws(tmp_path_factory):
    with servers.moto(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture
def ssh(tmp_path_factory):
    with servers.sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture
def public_box():
    """A sandbox that another user can enter."""
    root = Path(tempfile.mkdtemp())
    box = Sandbox(root)
    box.binary = shutil.copy(box.binary, root)
    for folder in (root, box.project, box.temp):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o777)
    yield box
    subprocess.run(["sudo", "-n", "rm", "-rf", root], check=True)
