# Copyright: The tfgate authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

# The action plugin does the work. This is the ansible-doc page, and the argument spec that the binary enforces.

from __future__ import annotations

DOCUMENTATION = r"""
module: terraform_output
short_description: Read the outputs in a Terraform or OpenTofu state
version_added: 1.0.0
author: The tfgate authors (@tfgate)
description:
  - Reads the outputs that are in the state now. It never creates a workspace.
  - It takes every option of C(cloud.terraform.terraform_output).
attributes:
  check_mode:
    description: The same, except that a project with no outputs yet gives a string stub for each declared one.
    support: full
options:
  project_path:
    description: The root module. By default, the current folder.
    type: path
  name:
    description: Return only this output, as RV(value). It is an error if the state does not have it.
    type: str
  format:
    description: V(raw) returns the value of O(name) as a string.
    type: str
    choices: [json, raw]
    default: json
  state_file:
    description: Read this state file, relative to the project, in place of the backend.
    type: path
  workspace:
    description: The workspace. By default C(TF_WORKSPACE), else the one that is selected in the project.
    type: str
  backend_config:
    description: Settings for the backend block, if the project is not initialised yet.
    type: dict
  variables:
    description: The variables that an OpenTofu backend or encryption block uses.
    type: dict
  data_dir:
    description: The C(TF_DATA_DIR) that the project was initialised with.
    type: path
  binary_path:
    description: The program to run. By default the one that the project is run with; otherwise C(terraform), else C(tofu).
    type: path
"""

EXAMPLES = r"""
- name: Read every output
  tfgate.terraform.terraform_output:
    project_path: infra
  register: infra

- name: Read one
  tfgate.terraform.terraform_output:
    project_path: infra
    name: addresses
  register: addresses
"""

RETURN = r"""
outputs:
  description: Each output as C({value, type, sensitive}).
  returned: without O(name)
  type: dict
value:
  description: The output's value.
  returned: with O(name)
  type: raw
sensitive:
  description: Whether that output is sensitive. No callback shows its value then.
  returned: with O(name)
  type: bool
stubbed_outputs:
  description: The names of the outputs that hold a stub.
  returned: success
  type: list
  elements: str
"""
