---
# A network, a stack for each tenant, and a portal that lists them, in two environments. It needs no cloud.
name: tenants
environments:
  dev:
    variables: {cidr: 10.1.0.0/16}
  prod:
    variables: {cidr: 10.2.0.0/16}
stacks:
  network: {path: network}
  tenant:
    path: tenant
    for_each:
      acme: {variables: {size: large}}
      globex: {}
      initech: {}
    each: name
    inputs:
      network: {expr: '{id = network.outputs.id, gateway = cidrhost(network.outputs.cidr, 1)}'}
  portal:
    path: portal
    inputs: {urls: tenant.outputs.url}
