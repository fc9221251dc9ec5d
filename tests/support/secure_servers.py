"""Debian's etcd and Pushgateway on loopback, with certificates made for the test."""

import base64
import contextlib
import json
import ssl
import subprocess
import urllib.request

from .servers import free_port, serving

PASSWORD = "MARKED pass:word"
# bcrypt of PASSWORD, as the Pushgateway wants it.
PASSWORD_HASH = "$2b$04$6E1f/Ww4k6jUUI32Jkg/mu17aKqKRRFBgMaJ5kQVKuF7rMjXZk80C"


class Certificates:
    """A CA, a server certificate for 127.0.0.1, a client certificate and a password file."""

    def __init__(self, folder):
        self.folder = folder
        self._issue("ca", "/CN=test-ca", "-addext", "keyUsage=critical,keyCertSign")
        signed = ("-CA", folder / "ca.crt", "-CAkey", folder / "ca.key", "-addext", "basicConstraints=CA:FALSE")
        # etcd's gateway is a client of etcd with the server's own certificate.
        self._issue("server", "/O=server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
        self._issue("client", "/CN=client", *signed)
        (folder / "password.yml").write_text(json.dumps({"username": "root", "password": PASSWORD}))

    def _issue(self, name, subject, *flags):
        files = ("-keyout", self.folder / f"{name}.key", "-out", self.folder / f"{name}.crt")
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", subject, *files, *flags]
        subprocess.run(command, check=True, capture_output=True)

    def auth(self, kind):
        files = {
            "mtls": {"client_cert": "client.crt", "client_key": "client.key"},
            "password": {"password_auth": "password.yml"},
        }[kind] | {"ca_cert": "ca.crt"}
        return {key: str(self.folder / name) for key, name in files.items()}

    def request(self, url, body=None, headers=None):
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        context.load_cert_chain(self.folder / "client.crt", self.folder / "client.key")
        request = urllib.request.Request(url, body and json.dumps(body).encode(), headers or {})
        with urllib.request.urlopen(request, context=context) as response:
            return response.read().decode()


class Etcd:
    def __init__(self, port, certificates, kind):
        self.endpoint, self.certificates, self.auth = f"127.0.0.1:{port}", certificates, certificates.auth(kind)
        self.token = {}
        if kind == "password":
            self.call("auth/user/add", name="root", password=PASSWORD)
            self.call("auth/user/grant", user="root", role="root")
            self.call("auth/enable", unused=True)
            self.token = {"Authorization": self.call("auth/authenticate", name="root", password=PASSWORD)["token"]}

    def call(self, path, **body):
        return json.loads(self.certificates.request(f"https://{self.endpoint}/v3/{path}", body, self.token))

    def content(self):
        entries = self.call("kv/range", key="AA==", range_end="AA==").get("kvs", [])
        return {base64.b64decode(e["key"]).decode(): base64.b64decode(e["value"]).decode() for e in entries}


@contextlib.contextmanager
def etcd(folder, certificates, kind):
    port, peer, keys = free_port(), f"http://127.0.0.1:{free_port()}", certificates.folder
    url = f"https://127.0.0.1:{port}"
    command = [
        *("etcd", "--data-dir", folder / "etcd", "--listen-client-urls", url, "--advertise-client-urls", url),
        *("--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}"),
        *("--cert-file", keys / "server.crt", "--key-file", keys / "server.key"),
        *(("--client-cert-auth", "--trusted-ca-file", keys / "ca.crt") if kind == "mtls" else ()),
    ]
    with serving(command, port, folder / "etcd.log"):
        yield Etcd(port, certificates, kind)


class Pushgateway:
    def __init__(self, port, certificates, kind):
        self.certificates, self.settings = certificates, {"url": f"https://127.0.0.1:{port}"}
        self.settings["auth"] = certificates.auth(kind)

    def samples(self, name):
        """Each sample of a metric, as (labels, value)."""
        headers = {"Authorization": "Basic " + base64.b64encode(f"root:{PASSWORD}".encode()).decode()}
        groups = json.loads(self.certificates.request(self.settings["url"] + "/api/v1/metrics", None, headers))["data"]
        return [(m["labels"], float(m["value"])) for group in groups for m in group.get(name, {}).get("metrics", [])]


@contextlib.contextmanager
def pushgateway(folder, certificates, kind):
    port, keys = free_port(), certificates.folder
    config = {"tls_server_config": {"cert_file": f"{keys}/server.crt", "key_file": f"{keys}/server.key"}}
    if kind == "mtls":
        config["tls_server_config"] |= {
            "client_auth_type": "RequireAndVerifyClientCert",
            "client_ca_file": f"{keys}/ca.crt",
        }
    else:
        config["basic_auth_users"] = {"root": PASSWORD_HASH}
    (folder / "web.yml").write_text(json.dumps(config))
    flags = [f"--web.listen-address=127.0.0.1:{port}", f"--web.config.file={folder}/web.yml", "--persistence.file="]
    with serving(["prometheus-pushgateway", *flags], port, folder / "pushgateway.log"):
        yield Pushgateway(port, certificates, kind)
