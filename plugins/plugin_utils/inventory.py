"""What the inventory plugins share. The binary decides what is a host; this hands its answer to Ansible."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from .binary import ask
from .binary_action import plain
from .rendering import trust


class StateInventory(BaseInventoryPlugin, Constructable, Cacheable):
    """Asks the binary the query _NAME, with the OPTIONS of its file."""

    NAME = ""
    OPTIONS: tuple[str, ...] = ()
    inventory: Any

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".yml", ".yaml"))

    def query(self, path: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return ask(plain(arguments))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path)
        config = loader.load_from_file(path)
        try:
            self._read_config_data(path)
            self._refuse_unknown_keys(config)
            self._fill(self._found(path, cache))
        except AnsibleError as error:
            # Ansible would only warn, and end well with a play that had no hosts.
            if isinstance(config, dict) and config.get("plugin") == self.NAME:
                constants.INVENTORY_ANY_UNPARSED_IS_FAILED = True
            raise AnsibleParserError(error.message) from None

    def _refuse_unknown_keys(self, config: dict[str, Any]) -> None:
        known = constants.config.get_configuration_definitions("inventory", self._load_name)
        if unknown := sorted(set(config) - set(known)):
            raise AnsibleError(f"{self.NAME} has no option {unknown[0]}; it has {', '.join(sorted(known))}")

    def _found(self, path: str, may_use_cache: bool) -> dict[str, Any]:
        key = self.get_cache_key(path)
        if may_use_cache and self.get_option("cache"):
            with contextlib.suppress(KeyError):
                return self._cache[key]
        arguments = {name: self.templar.template(self.get_option(name)) for name in self.OPTIONS}
        arguments["_ansible_module_name"] = "_" + self.NAME.rpartition(".")[2]
        found = self.query(path, arguments)["inventory"]
        if self.get_option("cache"):
            self._cache[key] = found
        return found

    def _fill(self, found: dict[str, Any]) -> None:
        inventory = self.inventory
        for name, group in found["groups"].items():
            self._describe(inventory.add_group(name), group)
        strict = self.get_option("strict")
        try:
            for name, host in found["hosts"].items():
                self.inventory = AboutHost(inventory, inventory.add_host(name))
                self._describe(name, host)
                variables = inventory.get_host(name).get_vars()
                self._set_composite_vars(self.get_option("compose"), variables, name, strict=strict)
                self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict=strict)
                self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict=strict)
        finally:
            self.inventory = inventory

    def _describe(self, name: str, entry: dict[str, Any]) -> None:
        for group in entry["groups"] or []:
            self.inventory.add_child(self.inventory.add_group(group), name)
        for key, value in (entry["variables"] or {}).items():
            # What a state holds is data, and older versions would take {{ }} in it for a template.
            self.inventory.set_variable(name, key, value if trust else wrap_var(value))


class AboutHost:
    """An inventory in which one name means a host. Ansible's own takes it for a group, if there is one of that name."""

    def __init__(self, inventory: Any, host: str):
        self._inventory, self._host = inventory, host

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inventory, name)

    def set_variable(self, entity: str, key: str, value: Any) -> None:
        if entity == self._host:
            self._inventory.get_host(entity).set_variable(key, value)
        else:
            self._inventory.set_variable(entity, key, value)

    def add_child(self, group: str, child: str) -> None:
        if child == self._host:
            self._inventory.add_host(child, group)
        else:
            self._inventory.add_child(group, child)
