---
terraform_state: "{{ tf_state | default('present') }}"
terraform_inventory_group: just_created
