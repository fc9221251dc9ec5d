---
argument_specs:
  main:
    short_description: Run a deployment of stacks, and show the result
    description:
      - Runs M(tfgate.terraform.terraform_stacks), whose page explains each option, and registers its result as C(tf_output).
    options:
      terraform_stacks_src: {description: The deployment file., type: str, required: true}
      terraform_stacks_base_path: {description: Where its relative paths start., type: str}
      terraform_stacks_max_parallel: {description: How many stacks run at once., type: int}
      terraform_stacks_keep_workdirs: {description: Leave folders in which plain C(terraform) works., type: bool}
      terraform_stacks_binary_path: {description: "The program to run, such as C(tofu).", type: str}
      terraform_stacks_worker_options: {description: What terraform-worker took from its command line., type: dict}
      terraform_stacks_hide_sensitive_outputs: {description: Leave sensitive values out of C(tf_output)., type: bool}
      tf_state: {description: "C(present), C(absent) or C(planned). By default C(present).", type: str}
      tf_destroy: {description: "With the state C(planned), plan the destruction.", type: bool}
      tf_environments: {description: "Only these environments, as a list or with commas.", type: raw}
      tf_stacks: {description: "Only these stacks, as a list or with commas.", type: raw}
      tf_plan_dir: {description: "The folder of the round to save or apply, relative to the deployment.", type: str}
      tf_plan_digest: {description: The digest of the approved round. Applying a round needs it., type: str}
      tf_report: {description: "A report to write, relative to the deployment: C(.md), C(.html) or C(.json).", type: str}
      tf_state_dir: {description: Where the stacks with no backend keep their state., type: str}
      tf_fail_on_changes: {description: Fail a dry run if anything would change., type: bool}
      tf_only_changed: {description: Skip the stacks that nothing can have touched., type: bool}
      tf_max_skip_age: {description: Skip no stack whose last real run is older. By default C(24h)., type: str}
