"""Real servers on loopback, each a context manager."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import boto3

from .sandbox import wait_for
from .tools import TOOLS, base_environment


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def serving(command, port, log):
    with open(log, "w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=base_environment())
    try:
        wait_for(lambda: process.poll() is not None or listening(port), f"{command[0]} to listen")
        assert process.poll() is None, Path(log).read_text()
        yield process
    finally:
        process.terminate()
        process.wait()


class Aws:
    """A moto server."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.url,
            "HTTPS_PROXY": "http://127.0.0.1:1",  # a client that overlooks the endpoint fails here
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "us-east-1",
        }
        self.s3 = self.client("s3")

    def client(self, service):
        return boto3.client(
            service, "us-east-1", endpoint_url=self.url, aws_access_key_id="test", aws_secret_access_key="test"
        )

    def bucket(self):
        name = "state-" + os.urandom(4).hex()
        self.s3.create_bucket(Bucket=name)
        return name

    def objects(self, bucket):
        keys = [entry["Key"] for entry in self.s3.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {key: self.s3.get_object(Bucket=bucket, Key=key)["Body"].read().decode() for key in keys}

    def backend(self, bucket, key="main.tfstate"):
        return {"bucket": bucket, "key": key, "region": "us-east-1", "use_lockfile": True, "use_path_style": True}


@contextlib.contextmanager
def moto(folder):
    port = free_port()
    with serving([TOOLS / "test/bin/moto_server", "-H", "127.0.0.1", "-p", port], port, folder / "moto.log"):
        yield Aws(port)


@dataclass
class Ssh:
    port: int
    key: Path
    known_hosts: Path
    user: str = getpass.getuser()

    def host_variables(self):
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": self.user,
            "ansible_connection": "ssh",
            "ansible_ssh_private_key_file": str(self.key),
            "ansible_ssh_args": f"-o UserKnownHostsFile={self.known_hosts} -o IdentitiesOnly=yes",
        }


def ssh_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


@contextlib.contextmanager
def sshd(folder):
    port = free_port()
    ssh_key(folder / "client")
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {ssh_key(folder / 'host')}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/client.pub\n"
        f"PidFile none\nStrictModes no\nUsePAM yes\nPermitRootLogin yes\nSubsystem sftp internal-sftp\n"
        f"SetEnv XDG_CACHE_HOME={folder}/cache CHECKPOINT_DISABLE=1 HOME={folder}\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    with serving(["/usr/sbin/sshd", "-D", "-e", "-f", folder / "sshd_config"], port, folder / "sshd.log"):
        yield Ssh(port, folder / "client", folder / "known_hosts")


@contextlib.contextmanager
def http(answer, tls=None):
    """Serves answer(method, path, headers, body) -> (status, body), and yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content, *headers = answer(self.command, self.path, self.headers, body)
            self.send_response(status)
            for name, value in [("Content-Length", str(len(content))), *headers]:
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(content)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_LOCK = do_UNLOCK = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def forward(url, method, path, headers, body):
    """Gives another server's answer, in the form that http takes."""
    with contextlib.closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request("GET" if method == "HEAD" else method, path, body, dict(headers))
        response = connection.getresponse()
        kept = [pair for pair in response.getheaders() if pair[0].lower() not in ("content-length", "connection")]
        return response.status, response.read(), *kept


class HttpStates:
    """Terraform's http backend, with a state for each path."""

    def __init__(self):
        self.states, self.requests, self.refuse_writes = {}, [], False

    def __call__(self, method, path, _headers, body):
        self.requests.append((method, path))
        name = path.partition("?")[0]
        if method == "GET":
            return (200, self.states[name]) if name in self.states else (404, b"")
        if b'"lineage"' in body:
            if self.refuse_writes:
                return 403, b""
            self.states[name] = body
        return 200, b""


@contextlib.contextmanager
def postgres():
    """Yields the port of a server whose user "tfgate" needs no password. It refuses to run as root."""
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        initdb = [programs / "initdb", "--no-sync", "-A", "trust", "-U", "tfgate", f"{folder}/data"]
        subprocess.run([*as_user, *initdb], check=True, cwd=folder, stdout=subprocess.DEVNULL)
        command = [programs / "postgres", "-F", "-D", f"{folder}/data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        with serving([*as_user, *command], port, Path(folder, "log")):
            wait_for(lambda: "ready to accept" in Path(folder, "log").read_text(), "PostgreSQL to start")
            yield port


@contextlib.contextmanager
def gcs(folder):
    """Yields the address of a fake-gcs-server that has the bucket "states"."""
    port = free_port()
    (folder / "gcs/states").mkdir(parents=True)
    command = [TOOLS / "fake-gcs-server/bin/fake-gcs-server", "-scheme", "http", "-backend", "memory"]
    command += ["-host", "127.0.0.1", "-port", port, "-public-host", f"127.0.0.1:{port}", "-data", folder / "gcs"]
    with serving(command, port, folder / "gcs.log"):
        yield f"http://127.0.0.1:{port}"
