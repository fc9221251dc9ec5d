---
terraform_inventory_group: just_created
