"""Runs the module terraform_gitops."""

from __future__ import annotations

from ..plugin_utils.deployment_action import DeploymentAction


class ActionModule(DeploymentAction):
    MODULE = "terraform_gitops"
