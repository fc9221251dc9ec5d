---
# Three stacks in two environments. The resources exist only in the state, so this needs no cloud.
name: shop

defaults:
  variables:
    release: "{{ release | default('v1') }}"

environments:
  dev:
    variables: {environment: dev, cidr: 10.1.0.0/16}
  prod:
    variables: {environment: prod, cidr: 10.2.0.0/16, servers: 2}

stacks:
  registry:
    path: stacks/registry
    scope: global
  network:
    path: stacks/network
  app:
    path: stacks/app
    inputs:
      registry: registry.outputs.address
      subnet_id: network.outputs.subnet_ids.0
