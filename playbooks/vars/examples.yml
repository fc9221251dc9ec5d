---
# The project to run: tf_project_path if it is set, else the example that `provider` names.
tfgate_project: "{{ tfgate_own_project if tf_project_path is defined else tfgate_example }}"

tfgate_own_project:
  path: "{{ [tfgate_typed_in, tf_project_path | expanduser] | path_join }}"
  variables: {}
  backend_config: {}
  data_dir: ""

tfgate_examples: {local: local, aws: aws, google: google, gce: google}
tfgate_provider: "{{ tfgate_examples[provider | default('local')] | default('') }}"
tfgate_region: "{{ region | default('us-central1' if tfgate_provider == 'google' else 'us-east-1', true) }}"

tfgate_example_takes: "{{ ['provider', 'region', 'instance_name']
  + (['tf_state_dir'] if tfgate_provider == 'local' else ['tf_state_bucket', 'tf_state_region']) }}"

tfgate_example:
  path: "{{ playbook_dir | dirname }}/terraform_scripts/{{ tfgate_provider }}"
  variables:
    region: "{{ tfgate_region }}"
    instance_name: "{{ instance_name | default('demo') | string }}"
  backend_config: "{{ tfgate_aws_backend if tfgate_provider == 'aws'
    else tfgate_google_backend if tfgate_provider == 'google'
    else {'path': tf_state_dir ~ '/local.tfstate'} if tf_state_dir is defined else {} }}"
  # Each region has a state of its own, so a run in one never plans against another's.
  data_dir: "{{ '' if tfgate_provider == 'local' else '.terraform/' ~ tfgate_region }}"

tfgate_bucket: "{{ tf_state_bucket | default(lookup('ansible.builtin.env', 'TFGATE_STATE_BUCKET'))
  or undef(hint='set tf_state_bucket, or TFGATE_STATE_BUCKET, to the bucket that holds the state') }}"

tfgate_aws_backend:
  bucket: "{{ tfgate_bucket }}"
  key: tfgate/{{ tfgate_region }}/terraform.tfstate
  region: "{{ tf_state_region | default(tfgate_region) }}"

tfgate_google_backend:
  bucket: "{{ tfgate_bucket }}"
  prefix: tfgate/{{ tfgate_region }}
