---
argument_specs:
  main:
    short_description: One unattended, scheduled run of a deployment
    description:
      - Runs M(tfgate.terraform.terraform_gitops) with the file's jitter, record store, hooks and metrics.
      - Registers the module's result as C(tf_output).
    options:
      terraform_gitops_src: {description: "The deployment file, or terracd's config.yml.", type: str, required: true}
      terraform_gitops_base_path: {description: Where its relative paths start., type: str}
      terraform_gitops_max_parallel: {description: How many stacks run at once., type: int}
      terraform_gitops_binary_path: {description: "The program to run, such as C(tofu).", type: str}
      terraform_gitops_worker_options: {description: What terraform-worker took from its command line., type: dict}
      tf_state: {description: "C(present), C(absent) or C(planned), in place of the file's command.", type: str}
      tf_environments: {description: "Only these environments, as a list or with commas.", type: raw}
      tf_stacks: {description: "Only these stacks, as a list or with commas.", type: raw}
      tf_state_dir: {description: "Where the run record is kept, and the state of stacks with no backend.", type: str}
      tf_only_changed: {description: Skip the stacks that nothing can have touched., type: bool}
      tf_max_skip_age: {description: Skip no stack whose last real run is older. By default C(24h)., type: str}
