name: talos-tenants
description: A Kubernetes cluster for each tenant, with a Kamaji control plane and Talos node pools
runtime: python
stackConfigDir: stacks
