# yaml-language-server: $schema=../schemas/stack.json
config:
  talos-tenants:cluster:
    edition: 2
    kubernetesVersion: v1.35.6
    talos: {version: v1.13.6}
  talos-tenants:nodePools:
    general:
      replicas: 3
      backend: {type: kubevirt-talos, instanceType: u1.large}
    search:
      replicas: 2
      backend: {type: kubevirt-talos, instanceType: u1.xlarge, diskSize: 80Gi}
      talos:
        patches:
          - machine: {sysctls: {vm.max_map_count: "262144"}}
