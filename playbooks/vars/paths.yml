---
# A path on the command line starts where the command was typed, and not in the playbook's folder.
tfgate_typed_in: "{{ '.' | realpath }}"
tfgate_deployment: "{{ [tfgate_typed_in, deployment | default(tfgate_default_deployment)
  | default(undef(hint='name the file with -e deployment=FILE')) | expanduser] | path_join }}"
