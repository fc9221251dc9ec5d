"""Finds the values that come from Ansible Vault. A rendered value does not tell that, but its source does."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.parsing.vault import VaultLib

try:
    from ansible._internal._datatag._tags import Origin
except ImportError:  # before ansible-core 2.19
    Origin = None

ENCRYPTED_TYPES = ("EncryptedString", "AnsibleVaultEncryptedUnicode")
WORD = re.compile(r"[A-Za-z0-9]+")
BASE64 = re.compile(r"[A-Za-z0-9+/]{6,}")
SETTING = re.compile(r"""^[\w .-]+[=:]\s*["']?(.+?)["']?\s*$""", re.MULTILINE)
QUOTED = re.compile(r"""["'=]([\w./-]+)(?=["' ])""")
# What this process has decrypted, such as for a lookup of a file.
DECRYPTED: list[bytes] = []


def watch_decryption() -> None:
    decrypt = VaultLib.decrypt_and_get_vault_id

    def decrypt_and_note(*args: Any, **kwargs: Any) -> Any:
        answer = decrypt(*args, **kwargs)
        DECRYPTED.append(answer[0])
        return answer

    VaultLib.decrypt_and_get_vault_id = decrypt_and_note


watch_decryption()


@contextlib.contextmanager
def unnoted() -> Iterator[None]:
    """For a deployment file, of which the binary tells the values from the names."""
    count = len(DECRYPTED)
    try:
        yield
    finally:
        del DECRYPTED[count:]


def leaves_of(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from leaves_of(item)
    elif value is not None and not isinstance(value, bool):
        yield value


def keys_of(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, entry in value.items():
            yield str(key)
            yield from keys_of(entry)


@functools.cache
def is_encrypted(path: str | None) -> bool:
    with contextlib.suppress(OSError), open(path or "", "rb") as file:
        return file.read(15) == b"$ANSIBLE_VAULT;"
    return False


def is_from_vault(leaf: Any) -> bool:
    if type(leaf).__name__ in ENCRYPTED_TYPES:
        return True
    if Origin is None:
        return is_encrypted(getattr(leaf, "ansible_pos", [None])[0])
    return is_encrypted(getattr(Origin.get_tag(leaf), "path", None))


def looked_up_files(loader: Any, variables: Mapping[str, Any]) -> set[str]:
    """Those in a vault that the playbook names in a lookup. An earlier task may have made a fact of one."""
    texts = [leaf for leaf in leaves_of(list(loader._FILE_CACHE.values())) if isinstance(leaf, str)]
    names = {name for text in texts if "lookup(" in text or "query(" in text for name in QUOTED.findall(text)}
    folders = [*variables.get("ansible_search_path", []), loader.get_basedir()]
    paths = {os.path.join(folder, inner, name) for folder in folders for inner in ("", "files") for name in names}
    return set(filter(is_encrypted, paths))


def values_in(plaintext: str) -> list[Any]:
    """A file in a vault is one secret, or has one for each key."""
    with contextlib.suppress(yaml.YAMLError, ValueError):
        document = yaml.safe_load(plaintext)
        if isinstance(document, dict):
            return [plaintext, document]
    return [plaintext, SETTING.findall(plaintext)]


def vault_values(loader: Any, variables: Mapping[str, Any]) -> set[str]:
    """All that a task can reach."""
    if not loader._vault.secrets:
        return set()
    found = [content for path, content in loader._FILE_CACHE.items() if is_encrypted(path)]
    own = [value for name, value in variables.items() if name not in ("vars", "hostvars")]
    found += filter(is_from_vault, leaves_of(own))
    with contextlib.suppress(AnsibleError):  # it is for a password that this run does not have
        for path in looked_up_files(loader, variables):
            loader._vault.decrypt(Path(path).read_bytes())
    found += [values_in(bytes(plaintext).decode(errors="replace")) for plaintext in set(DECRYPTED)]
    texts = set()
    for leaf in leaves_of(found):
        with contextlib.suppress(AnsibleError):  # it is for a password that this run does not have
            texts.add(str.__str__(str(leaf)))
    return texts


def found_in(given: Any, secrets: Iterable[str]) -> list[str]:
    """Keeps those that are there, quoted or encoded too. So another host gets no secret that it has no use for."""
    candidates = sorted(secrets)
    if not candidates:
        return []
    text = " ".join([*map(str, leaves_of(given)), *keys_of(given)])
    text += " ".join(base64.b64decode(run + "A" * (-len(run) % 4)).decode("latin-1") for run in BASE64.findall(text))
    return [secret for secret in candidates if all(word in text for word in WORD.findall(secret))]
