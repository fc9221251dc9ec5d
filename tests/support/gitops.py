"""A terracd file in a sandbox, and keys that sign its commits."""

import contextlib
import subprocess
import tempfile

from .projects import ONE


def configure(box, **settings):
    """Writes config.yml for the project, which is ONE unless the test has written another."""
    if not (box.project / "main.tf").exists():
        box.main(ONE)
    box.write("config.yml", {"terraform_path": box.binary, "sources": [{"dir": "project"}]} | settings)


def iterate(box, check=False, ok=True, **options):
    """The module alone, on config.yml."""
    return box.call("terraform_gitops", {"src": str(box.root / "config.yml")} | options, check, ok)


def repo_source(ssh, folder, **settings):
    auth = {"ssh_key_path": str(ssh.key), "known_hosts_path": str(ssh.known_hosts)}
    return {"repo": {"url": f"ssh://{ssh.user}@127.0.0.1:{ssh.port}{folder}", "ref": "main", "auth": auth} | settings}


class Signers:
    """A gpg home with the keys "trusted" and "stranger"."""

    def __init__(self, home):
        self.home = home
        for name in ("trusted", "stranger"):
            self._gpg("--passphrase", "", "--quick-generate-key", f"{name}@example.com", "ed25519", "sign")

    def _gpg(self, *args):
        return subprocess.run(["gpg", "--homedir", self.home, "--batch", *args], check=True, capture_output=True).stdout

    def public_key(self, name):
        return self._gpg("--armor", "--export", f"{name}@example.com").decode()

    def commit(self, box, folder, name):
        # It stays set: a run must not trust the keys in its user's own gpg home.
        box.env["GNUPGHOME"] = self.home
        return box.commit(folder, f"--gpg-sign={name}@example.com")


@contextlib.contextmanager
def signers():
    # The agent's socket needs a short path.
    with tempfile.TemporaryDirectory() as home:
        try:
            yield Signers(home)
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)
