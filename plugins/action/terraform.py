"""Runs the module terraform."""

from __future__ import annotations

from ..plugin_utils.binary_action import BinaryAction


class ActionModule(BinaryAction):
    MODULE = "terraform"
