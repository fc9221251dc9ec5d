---
argument_specs:
  main:
    short_description: Plan, apply or destroy one Terraform project, and show the result
    description:
      - Runs M(tfgate.terraform.terraform), whose page explains each option, and registers its result as C(tf_output).
      - The variables that start with C(tf_) say what this run does. Jenkins sets them.
    options:
      terraform_project_path: {description: The root module., type: str, required: true}
      tf_state: {description: "C(present), C(absent) or C(planned). By default C(present).", type: str}
      tf_plan_file: {description: "The plan to save or apply, relative to the project.", type: str}
      tf_plan_digest: {description: Apply the plan only if this is its digest., type: str}
      tf_policies: {description: "Folders of Rego, relative to the project, as a list or with commas.", type: raw}
      tf_fail_on_changes: {description: Fail a dry run if anything would change., type: bool}
      tf_retry: {description: "The errors to try again after, as C({errors, attempts, delay}).", type: dict}
      tf_report: {description: "A report to write, relative to the project: C(.md), C(.html) or C(.json).", type: str}
      terraform_state:
        description: Fixes the state, whatever O(tf_state) says.
        type: str
        choices: [present, absent, planned]
      terraform_destroy: {description: "With the state C(planned), plan the destruction.", type: bool}
      terraform_variables: {description: Values of input variables., type: dict}
      terraform_variables_files: {description: Files of variables., type: list, elements: str}
      terraform_backend_config: {description: Settings for the backend block., type: dict}
      terraform_backend_config_files: {description: Files of backend settings., type: list, elements: str}
      terraform_init_reconfigure: {description: Use a changed backend as it is., type: bool}
      terraform_workspace: {description: The workspace., type: str}
      terraform_data_dir: {description: A private data folder., type: str}
      terraform_binary_path: {description: "The program to run, such as C(tofu).", type: str}
      terraform_check_destroy: {description: Refuse a plan that deletes., type: bool}
      terraform_forbid: {description: Operations to refuse., type: list, elements: dict}
      terraform_timeouts: {description: A limit for each phase., type: dict}
      terraform_output_stubs: {description: Values for outputs that are unknown until apply., type: dict}
      terraform_hide_sensitive_outputs: {description: Leave sensitive values out of C(tf_output)., type: bool}
      terraform_inventory_group:
        description: The group that gets the hosts in the output C(addresses). A stub is never added.
        type: str
        default: just_created
