"""A real Gitea on loopback."""

import base64
import contextlib
import getpass
import json
import os
import pwd
import shutil
import subprocess
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from .sandbox import wait_for
from .servers import free_port, listening
from .tools import TOOLS

CONFIG = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
SCOPES = "write:repository,write:issue,write:user,read:notification"


class Gitea:
    """`token` is that of the user "bot", who owns the repositories."""

    def __init__(self, port, admin):
        self.url = f"http://127.0.0.1:{port}"
        self.api = f"{self.url}/api/v1"
        self._admin = admin
        self.token = self.add_user("bot")

    def add_user(self, name):
        """Returns the new user's token."""
        self._admin("user", "create", "--username", name, "--email", f"{name}@example.com", "--random-password",
                    "--must-change-password=false")  # fmt: skip
        return self.add_token(name, SCOPES)

    def add_token(self, user, scopes):
        flags = ["-u", user, "-t", os.urandom(4).hex(), "--scopes", scopes, "--raw"]
        return self._admin("user", "generate-access-token", *flags).split()[-1]

    def call(self, method, path, token=None, **fields):
        headers = {"Authorization": f"token {token or self.token}", "Content-Type": "application/json"}
        body = json.dumps(fields).encode() if fields else None
        request = urllib.request.Request(self.api + path, body, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def pull_request(self):
        """Makes a public repository, with a pull request from "change" into "main"."""
        repo = self.call("POST", "/user/repos", name=os.urandom(4).hex(), auto_init=True, default_branch="main")
        name = repo["full_name"]
        head = self.add_file(name, new_branch="change")
        pull = self.call("POST", f"/repos/{name}/pulls", head="change", base="main", title="Change")
        return PullRequest(self, name, pull["number"], head, repo["clone_url"])

    def add_file(self, repo, **branch):
        path = f"/repos/{repo}/contents/{os.urandom(4).hex()}.txt"
        return self.call("POST", path, content=base64.b64encode(b"text").decode(), **branch)["commit"]["sha"]


@dataclass
class PullRequest:
    server: Gitea
    repo: str
    number: int
    head: str
    clone_url: str

    def push(self):
        """Adds a commit, which becomes the head."""
        self.server.add_file(self.repo, branch="change")
        return self.follow()

    def follow(self):
        """Waits until the pull request has caught up with its branch, which Gitea does in the background."""
        former = self.head
        path = f"/repos/{self.repo}/pulls/{self.number}"
        self.head = wait_for(lambda: (sha := self.server.call("GET", path)["head"]["sha"]) != former and sha, "a head")
        return self.head

    def comment(self, body, token=None):
        return self.server.call("POST", f"/repos/{self.repo}/issues/{self.number}/comments", token, body=body)

    def comments(self):
        return self.server.call("GET", f"/repos/{self.repo}/issues/{self.number}/comments")

    def statuses(self, sha=None):
        """Those of the head or of another commit, oldest first. Gitea calls the state "status"."""
        found = self.server.call("GET", f"/repos/{self.repo}/statuses/{sha or self.head}?limit=50")
        return sorted(found, key=lambda status: status["id"])


@contextlib.contextmanager
def gitea():
    # Gitea refuses root, and another user may not be able to enter pytest's folders or the checkout.
    with tempfile.TemporaryDirectory(prefix="gitea-") as name:
        folder, port, user = Path(name), free_port(), getpass.getuser()
        binary = shutil.copy(TOOLS / "gitea/bin/gitea", folder)
        options = {"cwd": folder, "env": {"HOME": name, "PATH": os.environ["PATH"]}, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:
            user = "nobody"
            options |= {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []}
        options["env"]["USER"] = user
        config = folder / "app.ini"
        config.write_text(CONFIG.format(user=user, folder=folder, port=port))
        for path in (folder, config, binary):
            shutil.chown(path, user)

        def run(*args):
            done = subprocess.run([binary, "-c", config, *args], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        run("migrate")
        server = Gitea(port, lambda *args: run("admin", *args))
        log = folder / "web.log"
        with log.open("w") as output:
            process = subprocess.Popen([binary, "-c", config, "web"], stdout=output, stderr=output, **options)
        try:
            wait_for(lambda: process.poll() is not None or listening(port), "Gitea to listen")
            assert process.poll() is None, log.read_text()
            yield server
        finally:
            process.terminate()
            process.wait()
