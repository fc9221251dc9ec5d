"""A module registry on loopback, which wants a token."""

import contextlib
import io
import json
import tarfile
from pathlib import Path

from . import servers

HOST, TOKEN = "registry.example.com", "registry-token"


class Registry:
    """It has the one module acme/portal/aws."""

    source = f"{HOST}/acme/portal/aws"

    def __init__(self):
        self.versions, self.downloads = {}, 0

    def publish(self, version, files):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text.encode())
                archive.addfile(entry, io.BytesIO(text.encode()))
        self.versions[version] = packed.getvalue()

    def answer(self, method, path, headers, body):
        *_, version, last = path.split("?")[0].split("/")
        if last == "module.tar.gz":
            self.downloads += method == "GET"
            return 200, self.versions[version]
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, b""
        if last == "versions":
            return 200, json.dumps({"modules": [{"versions": [{"version": v} for v in self.versions]}]}).encode()
        return 204, b"", ("X-Terraform-Get", "./module.tar.gz")


@contextlib.contextmanager
def registry(box):
    served = Registry()
    with servers.http(served.answer) as url:
        settings = Path(box.env["TF_CLI_CONFIG_FILE"]).read_text()
        settings += f'host "{HOST}" {{\n services = {{ "modules.v1" = "{url}/v1/" }}\n}}\n'
        box.env["TF_CLI_CONFIG_FILE"] = str(box.write("registry.tfrc", settings))
        box.env["TF_TOKEN_" + HOST.replace(".", "_")] = TOKEN
        yield served
