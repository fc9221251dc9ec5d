"""Runs the module terraform_output."""

from __future__ import annotations

from ..plugin_utils.binary_action import BinaryAction


class ActionModule(BinaryAction):
    MODULE = "terraform_output"
