# yaml-language-server: $schema=../schemas/platform.json
edition: 2

managementClusters:
  main:
    profile: stock                   # or cozystack
    context: main                    # in the kubeconfig
    dnsAddress: 10.96.0.10
    dataStore: default
    storageClass: replicated
    ingressClass: nginx

channels:
  canary: {kubernetesVersion: v1.35.6, talosVersion: v1.13.6}
  stable: {kubernetesVersion: v1.34.9, talosVersion: v1.13.6}

schedulingClasses:
  shared:
    nodeSelector: {example.org/class: shared}
  reserved:
    nodeSelector: {example.org/class: reserved}
    tolerations:
      - {key: example.org/reserved, operator: Exists, effect: NoSchedule}

# .github/CODEOWNERS gives these files an owner.
platformStacks: [platform, platform-*]

# An omitted grant grants nothing. An omitted quota limits nothing.
tenants:
  demo:
    managementCluster: main
    namespace: tenant-demo
    stacks: [demo, demo-*]
    scheduling: {allowed: [shared], default: shared}
    backends:
      kubevirt-talos: {instanceTypes: [u1.*]}
    hosts: ["*.demo.example.org"]
    quota: {clusters: 4, nodes: 40, cpu: 160, memory: 512Gi}
