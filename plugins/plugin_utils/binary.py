"""Finds the tfgate binary for a platform on the controller, and builds it if there is none."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError, AnsibleLookupError
from ansible.utils.display import Display

from . import hiding

ROOT = Path(__file__).resolve().parents[2]
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# For a small binary: no symbols, and little padding between functions.
LINKER_FLAGS = "-ldflags=-s -w -funcalign=8"


def platform_of(system: str, machine: str) -> str:
    """Turns what uname says into Go's names, such as linux-amd64."""
    return f"{system.lower()}-{ARCHITECTURES.get(machine, machine)}"


def local_platform() -> str:
    return platform_of(os.uname().sysname, os.uname().machine)


def binary_for(platform: str) -> Path:
    chosen = os.environ.get("TFGATE_BINARY")
    if chosen and platform == local_platform():
        if not os.access(chosen, os.X_OK):
            raise AnsibleError(f"TFGATE_BINARY names {chosen}, which is no executable file")
        return Path(chosen).resolve()
    prebuilt = ROOT / "bin" / f"tfgate-{platform}"
    return prebuilt if prebuilt.is_file() else from_source(platform)


def ask(arguments: dict[str, Any]) -> dict[str, Any]:
    """Runs the binary on the controller, as a module."""
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(arguments, file)
        file.flush()
        answer = subprocess.run([binary_for(local_platform()), file.name], stdout=subprocess.PIPE, check=True)
    result = json.loads(answer.stdout)
    hiding.note_looked_up(result)
    for warning in result.get("warnings", []):
        Display().warning(warning)
    if result.get("failed") and "tfgate_templates" not in result:
        raise AnsibleLookupError(result["msg"])
    return result


def from_source(platform: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfgate"
    built = cache / f"tfgate-{platform}-{source_digest()}"
    if not built.is_file():
        try:
            build_once(built, platform)
        except OSError as error:
            raise AnsibleError(f"cannot build tfgate in {cache}: {error}; set XDG_CACHE_HOME") from None
    return built


def source_digest() -> str:
    sources = [ROOT / "go.mod", ROOT / "go.sum", *ROOT.glob("plugins/*.go"), *ROOT.glob("plugins/modules/*.py")]
    sources += [ROOT / f"plugins/plugin_utils/{name}.py" for name in ("rendering", "quoting", "vault")]
    for folder, children, names in os.walk(ROOT / "module"):
        children[:] = [child for child in children if child != "testdata"]
        sources += [Path(folder, name) for name in names if not name.endswith("_test.go")]
    digest = hashlib.sha256()
    for source in sorted(map(str, sources)):
        with open(source, "rb") as file:
            digest.update(os.path.basename(source).encode() + b"\0" + file.read())
    return digest.hexdigest()[:16]


def build_once(target: Path, platform: str) -> None:
    go = shutil.which("go")
    if not go:
        raise AnsibleError(
            f"tfgate has no binary for {platform}, and no Go to build one; "
            "install Go, or the release tarball, which has the binaries"
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target.parent / "build.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if target.is_file():  # another fork built it while we waited
            return
        Display().display(f"Building tfgate for {platform}, once, into {target.parent}", stderr=True)
        system, architecture = platform.split("-", 1)
        unfinished = target.with_name(target.name + ".part")
        build = subprocess.run(
            [go, "build", "-trimpath", "-buildvcs=false", LINKER_FLAGS, "-o", unfinished, "./module/cmd/tfgate"],
            cwd=ROOT,
            env={**os.environ, "CGO_ENABLED": "0", "GOOS": system, "GOARCH": architecture, "GOWORK": "off"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if build.returncode != 0:
            raise AnsibleError(f"building tfgate failed:\n{build.stderr}")
        unfinished.rename(target)
