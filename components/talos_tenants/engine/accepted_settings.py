"""The settings as components accept them. mypy checks only a literal's keys.

Generated from the models by scripts/generate.py. `talos_tenants.settings` has the strict types.
"""

from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict

from pulumi import Input, Output

from talos_tenants.engine.untyped import UntypedSection
from talos_tenants.settings import FreeForm

Later: TypeAlias = Output[Any] | Awaitable[Any] | None


class Mirror(TypedDict, total=False):
    endpoints: Input[Sequence[Input[str | int]]] | object
    """Tried in this order. Changing it rolls nodes."""
    overridePath: Input[bool] | object
    """Take the endpoints' paths as they are, with no /v2. Changing it rolls nodes. Default: `false`."""
    skipFallback: Input[bool] | object
    """Never fall back on the registry itself. Changing it rolls nodes. Default: `false`."""


class TalosSettings(TypedDict, total=False):
    version: Input[str] | object
    """The Talos release, in full. Changing it rolls nodes."""
    extensions: Input[Sequence[Input[str | int]]] | object
    """Official system extensions. Layers add up. Changing it rolls nodes."""
    kernelArgs: Input[Sequence[Input[str | int]]] | object
    """Extra kernel arguments. Layers append. Changing it rolls nodes."""
    schematicId: Input[str | int] | object
    """A schematic that the factory already has. `extensions` then only says what it holds. Changing it
    rolls nodes."""
    imageFactory: Input[str | int] | object
    """The Image Factory that serves disk images. Changing it rolls nodes."""
    installerRepository: Input[str | int] | object
    """Where installer images are, if not on the factory's host. Changing it rolls nodes."""
    registryMirrors: Mapping[str, Mirror | UntypedSection] | Later
    """By registry host, or `*`. Layers merge by host. Changing it rolls nodes."""
    patches: Input[Sequence[FreeForm]] | object
    """Machine config patches: a map is a strategic merge, and a list is RFC 6902. Changing it rolls nodes."""


class Network(TypedDict, total=False):
    podCidr: Input[str] | object
    """Pod addresses. A change is refused. Default: `10.243.0.0/16`."""
    serviceCidr: Input[str] | object
    """Service addresses. DNS takes the tenth. A change is refused. Default: `10.95.0.0/16`."""


class Limits(TypedDict, total=False):
    cpu: Input[float | str] | object
    """Overrides the preset's CPU. Changing it restarts the control plane, and rolls no node."""
    memory: Input[str | int] | object
    """Overrides the preset's memory. Changing it restarts the control plane, and rolls no node."""


class ExtraVolume(TypedDict, total=False):
    name: Required[Input[str | int] | object]
    """Unique among the volumes. Changing it restarts the control plane, and rolls no node."""
    mountPath: Required[Input[str | int] | object]
    """Mounted read-only in the API server. Changing it restarts the control plane, and rolls no node."""
    configMap: Input[str | int] | object
    """A ConfigMap in the tenant's namespace. Changing it restarts the control plane, and rolls no node."""
    secret: Input[str | int] | object
    """A Secret whose name starts with `<cluster>.`. Changing it restarts the control plane, and rolls no
    node."""


class ApiServer(TypedDict, total=False):
    preset: Input[str] | object
    """`c1.medium` for the API server and `t1.micro` for the rest when omitted. Changing it restarts the
    control plane, and rolls no node."""
    resources: Limits | UntypedSection
    """Limits. Requests follow from the overcommit ratios. Changing it restarts the control plane, and
    rolls no node."""
    extraArgs: Input[Sequence[Input[str | int]]] | object
    """Further flags. Changing it restarts the control plane, and rolls no node."""
    admissionPlugins: (
        Input[
            Sequence[
                Input[
                    Literal[
                        "AlwaysPullImages",
                        "DenyServiceExternalIPs",
                        "EventRateLimit",
                        "ExtendedResourceToleration",
                        "ImagePolicyWebhook",
                        "LimitPodHardAntiAffinityTopology",
                        "NamespaceAutoProvision",
                        "NamespaceExists",
                        "NodeRestriction",
                        "OwnerReferencesPermissionEnforcement",
                        "PodNodeSelector",
                        "PodTolerationRestriction",
                    ]
                ]
            ]
        ]
        | object
    )
    """Besides Kubernetes' defaults and NodeRestriction, which are always on. Changing it restarts the
    control plane, and rolls no node."""
    extraVolumes: Sequence[ExtraVolume | UntypedSection] | Later
    """Files for the extra flags. Changing it restarts the control plane, and rolls no node."""


class Component(TypedDict, total=False):
    preset: Input[str] | object
    """`c1.medium` for the API server and `t1.micro` for the rest when omitted. Changing it restarts the
    control plane, and rolls no node."""
    resources: Limits | UntypedSection
    """Limits. Requests follow from the overcommit ratios. Changing it restarts the control plane, and
    rolls no node."""
    extraArgs: Input[Sequence[Input[str | int]]] | object
    """Further flags. Changing it restarts the control plane, and rolls no node."""


class ControlPlane(TypedDict, total=False):
    replicas: Input[int | str] | object
    """Control-plane pods. A change applies in place. Default: `2`."""
    schedulingClass: Input[str | int] | object
    """The tenant's default when omitted. Changing it restarts the control plane, and rolls no node."""
    apiServer: ApiServer | UntypedSection
    """kube-apiserver. Each setting in it says what a change does."""
    controllerManager: Component | UntypedSection
    """kube-controller-manager. Each setting in it says what a change does."""
    scheduler: Component | UntypedSection
    """kube-scheduler. Each setting in it says what a change does."""
    konnectivity: Component | UntypedSection
    """The konnectivity server. Each setting in it says what a change does."""


class Endpoint(TypedDict, total=False):
    type: Input[Literal["clusterIP", "gateway", "ingress", "loadBalancer"]] | object
    """How the API is reached. Only `loadBalancer` serves external pools. A change applies in place.
    Default: `clusterIP`."""
    host: Input[str | int] | object
    """The public name. Changing it restarts the control plane, and rolls no node. It also changes the
    config of external pools."""
    address: Input[str] | object
    """The load balancer's IP. Changing it restarts the control plane, and rolls no node. It also changes
    the config of external pools."""
    extraNames: Input[Sequence[Input[str | int]]] | object
    """More names or addresses for the certificates. Changing it restarts the control plane, and rolls no
    node."""
    annotations: Input[Mapping[str, Input[str | int | bool]]] | object
    """For the load balancer's Service. A change applies in place."""


class Operator(TypedDict, total=False):
    name: Required[Input[str | int] | object]
    """The key in the `talosconfigs` output. A change applies in place."""
    role: Required[Input[Literal["os:admin", "os:operator", "os:reader", "os:etcd:backup"]] | object]
    """The Talos API role. A change applies in place."""
    lifetime: Input[str | int] | object
    """An `up` in its last third renews it. A change applies in place. Default: `30d`."""


class Generations(TypedDict, total=False):
    """Counters that `tenantctl rotate` raises. Each labels the derivation of its secret."""

    ca: Input[int | str] | object
    """The Talos CA. It rises only at the end of a staged rotation. Changing it rolls nodes. Default: `1`."""
    machineToken: Input[int | str] | object
    """The token that workers show the signer. Changing it rolls nodes. Default: `1`."""
    bootstrapToken: Input[int | str] | object
    """The token that kubelets join with. Changing it rolls nodes. Default: `1`."""
    signer: Input[int | str] | object
    """The signer's own key. Changing it restarts the control plane, and rolls no node. Default: `1`."""


class Rotation(TypedDict, total=False):
    of: Required[Input[Literal["ca", "seed"]] | object]
    """`seed` takes the next CA from `nextSeed`. A change is refused. Starting a rotation rolls nodes."""
    stage: Required[Input[Literal["trust", "issue"]] | object]
    """`trust` adds the next CA to workers; `issue` then signs with it. Changing it restarts the control
    plane, and rolls no node. Starting a rotation rolls nodes."""
    issuedOn: Required[Input[str] | object]
    """When the next CA's ten years begin. A change is refused. Starting a rotation rolls nodes."""


class PkiSettings(TypedDict, total=False):
    source: Input[Literal["seed", "generated", "existing"]] | object
    """The secret `seed`, random bytes in the state, or an adopted cluster's Secrets. A change is refused.
    Only the last step of a rotation of the seed may change it. Default: `seed`."""
    issuedOn: Input[str] | object
    """When the CA's ten years begin. It keeps its key. Changing it rolls nodes. Default: `2026-01-01`."""
    signerIssuedOn: Input[str] | object
    """When the signer's certificate begins, if later than the CA. Changing it restarts the control plane,
    and rolls no node."""
    operators: Sequence[Operator | UntypedSection] | Later
    """Talos API credentials, exported as talosconfigs. A change applies in place."""
    generations: Generations | UntypedSection
    """How often each secret was rotated. Each setting in it says what a change does."""
    rotation: Rotation | UntypedSection
    """A staged rotation under way. Each setting in it says what a change does."""
    keepPreviousBootstrapToken: Input[bool] | object
    """Keep the last generation's token valid while pools roll. A change applies in place. Default:
    `false`."""
    retiredTokenIds: Input[Sequence[Input[str | int]]] | object
    """Adopted bootstrap tokens to expire. A change applies in place."""


class Access(TypedDict, total=False):
    user: Input[str | int | bool] | object
    """A value of the username claim. A change applies in place."""
    group: Input[str | int | bool] | object
    """A value of the groups claim. A change applies in place."""
    role: Required[Input[Literal["admin", "edit", "view"]] | object]
    """`admin` is cluster-admin. A change applies in place."""


class Oidc(TypedDict, total=False):
    issuerUrl: Input[str | int] | object
    """Your own issuer, over https. Changing it restarts the control plane, and rolls no node."""
    clientId: Input[str | int | bool] | object
    """The audience of its tokens. Changing it restarts the control plane, and rolls no node."""
    certificateAuthority: Input[str] | object
    """PEM, for an issuer with a private CA. Changing it restarts the control plane, and rolls no node."""
    usernameClaim: Input[str | int | bool] | object
    """The claim that names a user. Changing it restarts the control plane, and rolls no node. Default:
    `email`."""
    groupsClaim: Input[str | int | bool] | object
    """The claim that lists groups. Changing it restarts the control plane, and rolls no node. Default:
    `groups`."""
    config: Input[Mapping[str, Any]] | object
    """A whole AuthenticationConfiguration instead. Changing it restarts the control plane, and rolls no
    node."""
    keycloak: Input[bool] | object
    """Cozystack's Keycloak instead. Changing it restarts the control plane, and rolls no node. Default:
    `false`."""
    access: Sequence[Access | UntypedSection] | Later
    """Who has which role. Removing an entry revokes it. A change applies in place."""


class GroupResources(TypedDict, total=False):
    group: Input[str] | object
    """The API group. Changing it restarts the control plane, and rolls no node."""
    resources: Input[Sequence[Input[str | int | bool]]] | object
    """Resources in it. Changing it restarts the control plane, and rolls no node."""
    resourceNames: Input[Sequence[Input[str | int | bool]]] | object
    """Objects of those resources. Changing it restarts the control plane, and rolls no node."""


class AuditRule(TypedDict, total=False):
    level: Required[Input[Literal["None", "Metadata", "Request", "RequestResponse"]] | object]
    """How much is logged. Changing it restarts the control plane, and rolls no node."""
    users: Input[Sequence[Input[str | int | bool]]] | object
    """Only these users. Changing it restarts the control plane, and rolls no node."""
    userGroups: Input[Sequence[Input[str | int | bool]]] | object
    """Only these groups. Changing it restarts the control plane, and rolls no node."""
    verbs: Input[Sequence[Input[str | int | bool]]] | object
    """Only these verbs. Changing it restarts the control plane, and rolls no node."""
    resources: Sequence[GroupResources | UntypedSection] | Later
    """Only these resources. Changing it restarts the control plane, and rolls no node."""
    namespaces: Input[Sequence[Input[str | int | bool]]] | object
    """Only these namespaces. Changing it restarts the control plane, and rolls no node."""
    nonResourceURLs: Input[Sequence[Input[str | int | bool]]] | object
    """Only these paths. Changing it restarts the control plane, and rolls no node."""
    omitStages: (
        Input[Sequence[Input[Literal["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"]]]]
        | object
    )
    """Stages that are not logged. Changing it restarts the control plane, and rolls no node."""


class Audit(TypedDict, total=False):
    rules: Required[Sequence[AuditRule | UntypedSection] | Later]
    """The first match decides. Events go to the API server's stdout. Changing it restarts the control
    plane, and rolls no node."""


class Addon(TypedDict, total=False):
    enabled: Input[bool] | object
    """Whether it is installed. A change applies in place."""
    values: Input[Mapping[str, FreeForm]] | object
    """Helm values, merged over ours. They take `fromSecret`. A change applies in place."""


class GatewayApi(TypedDict, total=False):
    enabled: Input[bool] | object
    """Whether it is installed. A change applies in place."""
    values: Input[Mapping[str, FreeForm]] | object
    """Helm values, merged over ours. They take `fromSecret`. A change applies in place."""
    expose: Input[Literal["proxied", "loadBalancer"]] | object
    """Through the management cluster's Gateway, which `hosts` implies, or by a LoadBalancer Service each.
    A change applies in place."""
    hosts: Input[Sequence[Input[str | int]]] | object
    """The hosts to proxy. A change applies in place."""
    pool: Input[str | int] | object
    """The pool that takes proxied traffic. Every VM when omitted. A change applies in place."""


class IngressNginx(TypedDict, total=False):
    enabled: Input[bool] | object
    """Whether it is installed. A change applies in place."""
    values: Input[Mapping[str, FreeForm]] | object
    """Helm values, merged over ours. They take `fromSecret`. A change applies in place."""
    expose: Input[Literal["proxied", "loadBalancer"]] | object
    """Through the management cluster's ingress, or by a LoadBalancer Service. A change applies in place.
    Default: `proxied`."""
    hosts: Input[Sequence[Input[str | int]]] | object
    """The hosts to proxy. A change applies in place."""


class Chart(TypedDict, total=False):
    enabled: Input[bool] | object
    """Whether it is installed. A change applies in place."""
    values: Input[Mapping[str, FreeForm]] | object
    """Helm values, merged over ours. They take `fromSecret`. A change applies in place."""
    repository: Required[Input[str | int] | object]
    """An https:// or oci:// chart repository. A change applies in place."""
    chart: Required[Input[str | int] | object]
    """The chart's name there. A change applies in place."""
    version: Required[Input[str | int | bool] | object]
    """The chart's version. A change applies in place."""
    namespace: Input[str | int] | object
    """In the tenant cluster. The key when omitted. A change applies in place."""
    dependsOn: Input[Sequence[Input[str | int | bool]]] | object
    """Add-ons or charts to install first, by key. A change applies in place."""


class Addons(TypedDict, total=False):
    cilium: Addon | UntypedSection
    """The pod network. On by default. A change applies in place."""
    coredns: Addon | UntypedSection
    """Cluster DNS. On by default. A change applies in place."""
    metricsServer: Addon | UntypedSection
    """Resource metrics. On by default. A change applies in place."""
    snapshotCrds: Addon | UntypedSection
    """The volume snapshot API. On by default. A change applies in place."""
    csi: Addon | UntypedSection
    """Volumes from the management cluster's storage. On by default. A change applies in place."""
    cloudController: Addon | UntypedSection
    """LoadBalancer Services; `values` go to its cloud config. On by default. A change applies in place."""
    certManager: Addon | UntypedSection
    """cert-manager. A change applies in place."""
    gatewayApi: GatewayApi | UntypedSection
    """The Gateway API, served by Cilium. A change applies in place."""
    ingressNginx: IngressNginx | UntypedSection
    """Retired upstream; prefer `gatewayApi`. Runs on pools with the role `ingress-nginx`. A change applies
    in place."""
    gpuOperator: Addon | UntypedSection
    """NVIDIA's operator, with its driver installer off. A change applies in place."""
    hami: Addon | UntypedSection
    """GPU sharing. Needs `gpuOperator`. A change applies in place."""
    velero: Addon | UntypedSection
    """Backups. A change applies in place."""
    verticalPodAutoscaler: Addon | UntypedSection
    """The vertical pod autoscaler. A change applies in place."""
    monitoringAgents: Addon | UntypedSection
    """Metrics and log agents. A change applies in place."""
    hairpin: Addon | UntypedSection
    """Lets pods reach their own ingress hosts. Needs `ingressNginx`. A change applies in place."""
    charts: Mapping[str, Chart | UntypedSection] | Later
    """Charts of the tenant's own, on unless disabled. A change applies in place."""


class ExternalWorkers(TypedDict, total=False):
    mesh: Input[Literal["kilo", "cilium", "none"]] | object
    """Carries pod traffic between sites. `cilium` needs node addresses that route. Changing it rolls
    nodes. Default: `kilo`."""


class Adopted(TypedDict, total=False):
    """What `tenantctl import` found in a Cozystack release, and must keep."""

    release: Required[Input[str | int] | object]
    """The Helm release that made the cluster. A change applies in place."""
    dataStoreSchema: Input[str | int | bool] | object
    """Only where the release had set one. A change is refused."""
    dataStoreUsername: Input[str | int | bool] | object
    """Only where the release had set one. A change is refused."""
    certificateNames: Input[Sequence[Input[str | int | bool]]] | object
    """The API server's names at adoption. Changing it restarts the control plane, and rolls no node."""


class ClusterSettings(TypedDict, total=False):
    edition: Input[int | str] | object
    """Which defaults apply, to pools that join too. A change applies in place. It rolls the pools whose
    defaults differ, and `diff` says which. Default: `1`."""
    name: Input[str | int] | object
    """The stack's name when omitted. A change is refused."""
    channel: Input[str | int] | object
    """Follow the versions of a platform channel. Changing it rolls nodes."""
    kubernetesVersion: Input[str] | object
    """The control plane's, and that of pools with none of their own. One minor at a time. Changing it
    rolls nodes."""
    talos: TalosSettings | UntypedSection
    """Under every pool's own `talos` block. Changing it rolls nodes."""
    network: Network | UntypedSection
    """The cluster's address ranges. A change is refused."""
    dataStore: Input[str | int] | object
    """The management cluster's when omitted. A change is refused."""
    storageClass: Input[str | int] | object
    """For disks and tenant volumes. The management cluster's when omitted. Changing it rolls nodes."""
    controlPlane: ControlPlane | UntypedSection
    """Kamaji's pods. Each setting in it says what a change does."""
    endpoint: Endpoint | UntypedSection
    """How the API is reached from outside. Each setting in it says what a change does."""
    pki: PkiSettings | UntypedSection
    """The Talos identity. Each setting in it says what a change does."""
    oidc: Oidc | UntypedSection
    """Sign-in by OpenID Connect. Changing it restarts the control plane, and rolls no node."""
    audit: Audit | UntypedSection
    """The audit policy. Changing it restarts the control plane, and rolls no node."""
    addons: Addons | UntypedSection
    """What is installed in the cluster. A change applies in place."""
    externalWorkers: ExternalWorkers | UntypedSection
    """Implied by an external pool in this stack. Set it for those of other stacks. Each setting in it says
    what a change does."""
    readyTimeout: Input[str | int] | object
    """How long `up` waits for the control plane. A change applies in place. Default: `15m0s`."""
    deletionProtection: Input[bool] | object
    """Refuse `pulumi destroy`. A change applies in place. Default: `true`."""
    adopted: Adopted | UntypedSection
    """Written by `tenantctl import`. Each setting in it says what a change does."""


class Size(TypedDict, total=False):
    cpu: Required[Input[float | str] | object]
    """Whole cores. Changing it rolls nodes."""
    memory: Required[Input[str | int] | object]
    """Guest memory. Changing it rolls nodes."""


class Gpu(TypedDict, total=False):
    name: Required[Input[str | int] | object]
    """The device's resource name on the management cluster. Changing it rolls nodes."""
    count: Input[int | str] | object
    """How many each node gets. Changing it rolls nodes. Default: `1`."""


class ExtraDisk(TypedDict, total=False):
    size: Required[Input[str | int] | object]
    """A blank disk. Its name is its serial number. Changing it rolls nodes."""
    storageClass: Input[str | int] | object
    """The system disk's when omitted. Changing it rolls nodes."""


class PodCpu(TypedDict, total=False):
    request: Input[float | str] | object
    """For the VM's pod. Changing it rolls nodes."""
    limit: Input[float | str] | object
    """For the VM's pod. Changing it rolls nodes."""


class KubevirtSettings(TypedDict, total=False):
    type: Required[Input[Literal["kubevirt-talos"]] | object]
    """VMs on the management cluster. A change is refused: add a new pool instead."""
    instanceType: Input[str | int] | object
    """A cluster instance type. Changing it rolls nodes."""
    resources: Size | UntypedSection
    """Or an explicit size. Changing it rolls nodes."""
    diskSize: Input[str | int] | object
    """The system disk. Changing it rolls nodes. Default: `20Gi`."""
    storageClass: Input[str | int] | object
    """The cluster's when omitted. Changing it rolls nodes."""
    schedulingClass: Input[str | int] | object
    """The tenant's default when omitted. Changing it rolls nodes."""
    gpus: Sequence[Gpu | UntypedSection] | Later
    """Devices passed through to each node. Changing it rolls nodes."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """The CPU architecture. Changing it rolls nodes. Default: `amd64`."""
    extraDisks: Mapping[str, ExtraDisk | UntypedSection] | Later
    """By name. They are lost with their node. Changing it rolls nodes."""
    extraNetworks: Input[Mapping[str, Input[str | int]]] | object
    """Multus networks, by interface name. Changing it rolls nodes."""
    podCpu: PodCpu | UntypedSection
    """Only with `resources`. Changing it rolls nodes."""
    logSerialConsole: Input[bool] | object
    """Stream the console to the pod's log. Changing it rolls nodes. Default: `false`."""


class HetznerSettings(TypedDict, total=False):
    type: Required[Input[Literal["cloud-talos-hetzner"]] | object]
    """Hetzner Cloud servers. A change is refused: add a new pool instead."""
    location: Required[Input[str | int] | object]
    """One of the platform's or of this stack's. A change is refused: add a new pool instead."""
    instanceType: Required[Input[str | int] | object]
    """The cloud's name for the machine size. A change reaches new machines only."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """That size's architecture. A change reaches new machines only. Default: `amd64`."""


class AzureSettings(TypedDict, total=False):
    type: Required[Input[Literal["cloud-talos-azure"]] | object]
    """An Azure scale set. A change is refused: add a new pool instead."""
    location: Required[Input[str | int] | object]
    """One of the platform's or of this stack's. A change is refused: add a new pool instead."""
    instanceType: Required[Input[str | int] | object]
    """The cloud's name for the machine size. A change reaches new machines only."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """That size's architecture. A change reaches new machines only. Default: `amd64`."""
    diskSize: Input[str | int] | object
    """The system disk. A change reaches new machines only. Default: `40Gi`."""


class AwsSettings(TypedDict, total=False):
    type: Required[Input[Literal["cloud-talos-aws"]] | object]
    """An Auto Scaling group. A change is refused: add a new pool instead."""
    location: Required[Input[str | int] | object]
    """One of the platform's or of this stack's. A change is refused: add a new pool instead."""
    instanceType: Required[Input[str | int] | object]
    """The cloud's name for the machine size. A change reaches new machines only."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """That size's architecture. A change reaches new machines only. Default: `amd64`."""
    diskSize: Input[str | int] | object
    """The system disk. A change reaches new machines only. Default: `40Gi`."""


class GcpSettings(TypedDict, total=False):
    type: Required[Input[Literal["cloud-talos-gcp"]] | object]
    """A managed instance group. A change is refused: add a new pool instead."""
    location: Required[Input[str | int] | object]
    """One of the platform's or of this stack's. A change is refused: add a new pool instead."""
    instanceType: Required[Input[str | int] | object]
    """The cloud's name for the machine size. A change reaches new machines only."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """That size's architecture. A change reaches new machines only. Default: `amd64`."""
    diskSize: Input[str | int] | object
    """The system disk. A change reaches new machines only. Default: `40Gi`."""


class Host(TypedDict, total=False):
    mac: Required[Input[str | int] | object]
    """Picks the interface. A change reaches a host when its config is applied again."""
    address: Required[Input[str | int] | object]
    """Its static address. A change reaches a host when its config is applied again."""
    gateway: Required[Input[str] | object]
    """The default route. A change reaches a host when its config is applied again."""
    installDisk: Input[str | int] | object
    """The pool's when omitted. A change reaches a host when its config is applied again."""


class MetalSettings(TypedDict, total=False):
    type: Required[Input[Literal["metal-talos"]] | object]
    """Machines that you boot yourself. A change is refused: add a new pool instead."""
    hosts: Required[Mapping[str, Host | UntypedSection] | Later]
    """By host name. A change reaches a host when its config is applied again."""
    installDisk: Input[str | int] | object
    """The disk that Talos overwrites. A change reaches a host when its config is applied again."""
    nameservers: Input[Sequence[Input[str]]] | object
    """Talos's own public ones when omitted. A change reaches a host when its config is applied again."""
    site: Input[str | int] | object
    """Pools of one site share a mesh gateway. The pool's name when omitted. A change reaches a host when
    its config is applied again."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """The hosts' architecture. A change reaches a host when its config is applied again. Default: `amd64`."""


class Autoscaling(TypedDict, total=False):
    min: Required[Input[int | str] | object]
    """The fewest nodes. It may be 0. A change applies in place."""
    max: Required[Input[int | str] | object]
    """The most nodes. A change applies in place."""
    provisionTimeout: Input[str | int] | object
    """How long the autoscaler waits for a node. A change applies in place. Default: `30m0s`."""


class Taint(TypedDict, total=False):
    key: Required[Input[str | int] | object]
    """The taint's key. Changing it rolls nodes."""
    value: Input[str | int] | object
    """Its value. Changing it rolls nodes."""
    effect: Required[Input[Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]] | object]
    """Its effect. Changing it rolls nodes."""


class Reservation(TypedDict, total=False):
    cpu: Input[float | str] | object
    """5% of the node, from 50m to 500m, when omitted. Changing it rolls nodes."""
    memory: Input[str | int] | object
    """5% of the node, from 256Mi to 1Gi, when omitted. Changing it rolls nodes."""


class Kubelet(TypedDict, total=False):
    systemReserved: Reservation | UntypedSection
    """Kept for Talos. Changing it rolls nodes."""
    kubeReserved: Reservation | UntypedSection
    """Kept for the kubelet and runtime. Changing it rolls nodes."""
    evictionHardMemory: Input[str] | object
    """Evict at once below this. A % or a size. Changing it rolls nodes. Default: `7%`."""
    evictionSoftMemory: Input[str] | object
    """Evict after 90s below this. Changing it rolls nodes. Default: `10%`."""


class Rollout(TypedDict, total=False):
    maxSurge: Input[int | str] | object
    """Extra nodes during a roll. A change applies in place. Default: `1`."""
    maxUnavailable: Input[int | str] | object
    """Missing nodes during a roll. A change applies in place. Default: `0`."""
    drainTimeout: Input[str | int] | object
    """How long a drain may take. 0 is for ever. A change applies in place. Default: `10m0s`."""
    volumeDetachTimeout: Input[str | int] | object
    """How long volumes may take to detach. A change applies in place. Default: `5m0s`."""
    deletionTimeout: Input[str | int] | object
    """How long to try deleting the Node. A change applies in place. Default: `10s`."""
    wait: Input[bool] | object
    """`up` waits until every node is ready and up to date. A change applies in place. Default: `true`."""
    timeout: Input[str | int] | object
    """How long `up` and `destroy` wait for the pool. A change applies in place. Default: `1h0m0s`."""


class HealthCheck(TypedDict, total=False):
    enabled: Input[bool] | object
    """Replace nodes that stay unhealthy. A change applies in place. Default: `true`."""
    maxUnhealthy: Input[int | str] | object
    """Repairs stop above this. 50% when omitted, or 1 for a pool that can be a single node. A change
    applies in place."""
    nodeStartupTimeout: Input[str | int] | object
    """How long a new node may take. 0 is for ever. A change applies in place. Default: `20m0s`."""
    readyUnknownTimeout: Input[str | int] | object
    """How long a node may be silent. A change applies in place. Default: `5m0s`."""
    readyFalseTimeout: Input[str | int] | object
    """How long a node may be not Ready. A change applies in place. Default: `10m0s`."""


class Pin(TypedDict, total=False):
    """An adopted pool's live templates, which hold while its settings stay as they were imported."""

    machineTemplate: Required[Input[str | int] | object]
    """The live KubevirtMachineTemplate. Changing it rolls nodes."""
    configTemplate: Required[Input[str | int] | object]
    """The live bootstrap template. Changing it rolls nodes."""
    bootstrap: Input[Literal["talos", "kubeadm"]] | object
    """The kind of that template. Changing it rolls nodes. Default: `talos`."""
    fingerprint: Required[Input[str | int | bool] | object]
    """A hash of the settings that the templates stand for. Changing it rolls nodes."""


class PoolSettings(TypedDict, total=False):
    backend: Required[
        KubevirtSettings
        | HetznerSettings
        | AzureSettings
        | AwsSettings
        | GcpSettings
        | MetalSettings
        | UntypedSection
    ]
    """Where the nodes run, by `type`. Each setting in it says what a change does."""
    replicas: Input[int | str] | object
    """A fixed count. A change applies in place."""
    autoscaling: Autoscaling | UntypedSection
    """A range instead. A change applies in place."""
    kubernetesVersion: Input[str] | object
    """The control plane's when omitted. Changing it rolls nodes."""
    talos: TalosSettings | UntypedSection
    """Over the cluster's `talos` block. Changing it rolls nodes."""
    roles: Input[Sequence[Input[str | int]]] | object
    """Each is a label `node-role.kubernetes.io/<role>`. A change applies in place. The role
    `ingress-nginx` also labels the VM, and so rolls nodes."""
    labels: Input[Mapping[str, Input[str | int]]] | object
    """Node labels. Changing it rolls nodes. Those that Cluster API syncs (`node-role.kubernetes.io`,
    `node-restriction.kubernetes.io`, `node.cluster.x-k8s.io`) change in place."""
    taints: Sequence[Taint | UntypedSection] | Later
    """Set when the kubelet registers. Changing it rolls nodes."""
    kubelet: Kubelet | UntypedSection
    """Reservations and eviction. Changing it rolls nodes."""
    rollout: Rollout | UntypedSection
    """How nodes are replaced. A change applies in place."""
    healthCheck: HealthCheck | UntypedSection
    """When a node is replaced as broken. A change applies in place."""
    paused: Input[bool] | object
    """Hold back rolls until this is false again. A change applies in place. Default: `false`."""
    movedTo: Input[str | int | bool] | object
    """Hand the pool to this stack, with its nodes. A change applies in place."""
    pin: Pin | UntypedSection
    """Written by `tenantctl import`. Each setting in it says what a change does."""


class Gateway(TypedDict, total=False):
    name: Required[Input[str | int] | object]
    """The Gateway's name. A change applies in place."""
    namespace: Required[Input[str | int] | object]
    """Its namespace. A change applies in place."""
    tlsListener: Required[Input[str | int] | object]
    """Its listener that passes TLS through, on port 443. A change applies in place."""
    httpListener: Input[str | int] | object
    """Its listener for plain HTTP. Only TLS is proxied when omitted. A change applies in place."""


class Sources(TypedDict, total=False):
    """Private copies of public sources. Keys are prefixes, and the longest that fits wins."""

    images: Input[Mapping[str, Input[str | int]]] | object
    """Image prefixes to their replacements; `*` prefixes all others. A change applies in place. Moving the
    kubelet's image rolls nodes, and Kamaji's restart the control plane."""
    charts: Input[Mapping[str, Input[str | int]]] | object
    """Chart repositories to their replacements; `*` holds all others. A change applies in place."""


class Overcommit(TypedDict, total=False):
    cpu: Input[float] | object
    """A CPU limit divided by this is the request. Changing it restarts the control plane, and rolls no
    node. Default: `10`."""
    memory: Input[float] | object
    """Likewise for memory. Changing it restarts the control plane, and rolls no node. Default: `1`."""
    ephemeralStorage: Input[float] | object
    """Likewise for scratch space, VMs' too. Changing it rolls nodes. Default: `40`."""


class SharedImage(TypedDict, total=False):
    version: Required[Input[str] | object]
    """The Talos release. Changing it rolls nodes."""
    extensions: Input[Sequence[Input[str | int]]] | object
    """Its extensions. Changing it rolls nodes."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """Its architecture. Changing it rolls nodes. Default: `amd64`."""


class SharedImages(TypedDict, total=False):
    namespace: Required[Input[str | int] | object]
    """Where the platform's stack keeps them. Changing it rolls nodes."""
    images: Sequence[SharedImage | UntypedSection] | Later
    """Pools that match one clone it from there. Changing it rolls nodes."""


class ManagementCluster(TypedDict, total=False):
    profile: Required[Input[Literal["cozystack", "stock"]] | object]
    """Cozystack's releases of the controllers, or upstream's. A change is refused."""
    context: Input[str | int | bool] | object
    """The kubeconfig context. This cluster's key when omitted. A change applies in place."""
    domain: Input[str | int] | object
    """The cluster's DNS domain. Changing it rolls nodes. Default: `cluster.local`."""
    dnsAddress: Required[Input[str] | object]
    """The ClusterIP of its DNS Service. Changing it rolls nodes."""
    dataStore: Input[str | int] | object
    """Kamaji's DataStore. A change is refused. Default: `default`."""
    storageClass: Input[str | int] | object
    """For disks, images and tenant volumes. Changing it rolls nodes."""
    storageClasses: Input[Sequence[Input[str | int]]] | object
    """More classes for tenant volumes. A change applies in place."""
    volumeExpansion: Input[bool] | object
    """Let CSI drivers get any PersistentVolume by name, as resizing and NFS volumes need. A change applies
    in place. Default: `false`."""
    ingressClass: Input[str | int] | object
    """An ingress-nginx with SSL passthrough. A change applies in place."""
    gateway: Gateway | UntypedSection
    """For `gateway` endpoints, and tenants' proxied gateways. Each setting in it says what a change does."""
    helmControllerVersion: Input[str] | object
    """Flux's. Needed only where it is older than v1.4.0. A change applies in place."""
    networks: Input[Sequence[Input[str]]] | object
    """Its pod and service ranges, which tenants must avoid. A change only affects what policy allows."""
    maxKubernetesMinor: Input[int | str] | object
    """Kamaji's ceiling: 35 for `cozystack` and 36 for `stock` when omitted. A change only affects what
    policy allows."""
    talos: TalosSettings | UntypedSection
    """Under every cluster's and pool's `talos` block. Changing it rolls nodes."""
    autoscalerVersions: Input[Sequence[Input[str]]] | object
    """Each replaces our choice for its minor. A change applies in place."""
    sources: Sources | UntypedSection
    """For a management cluster with no internet. Each setting in it says what a change does."""
    overcommit: Overcommit | UntypedSection
    """Cozystack's allocation ratios. Each setting in it says what a change does."""
    sharedImages: SharedImages | UntypedSection
    """Images that are downloaded once for all tenants. Each setting in it says what a change does."""
    keycloakUrl: Input[str | int] | object
    """Cozystack's realm, for `oidc.keycloak`. Changing it restarts the control plane, and rolls no node."""
    monitoringNamespace: Input[str | int] | object
    """Where Cozystack's agents send data. A change applies in place. Default: `tenant-root`."""


class Toleration(TypedDict, total=False):
    key: Input[str | int] | object
    """As in a pod. Changing it rolls nodes."""
    operator: Input[Literal["Exists", "Equal"]] | object
    """As in a pod. Changing it rolls nodes."""
    value: Input[str | int] | object
    """As in a pod. Changing it rolls nodes."""
    effect: Input[Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]] | object
    """As in a pod. Changing it rolls nodes."""
    tolerationSeconds: Input[int | str] | object
    """As in a pod. Changing it rolls nodes."""


class SchedulingClass(TypedDict, total=False):
    nodeSelector: Input[Mapping[str, Input[str | int]]] | object
    """As in a pod. Changing it rolls nodes."""
    affinity: Input[Mapping[str, Input[Mapping[str, Any]]]] | object
    """As in a pod. Changing it rolls nodes."""
    tolerations: Sequence[Toleration | UntypedSection] | Later
    """As in a pod. Changing it rolls nodes."""
    topologySpreadConstraints: Input[Sequence[Input[Mapping[str, Any]]]] | object
    """With no labelSelector, the pool's or control plane's own is filled in. Changing it rolls nodes."""


class Image(TypedDict, total=False):
    talosVersion: Required[Input[str] | object]
    """The release that the image holds. A change reaches new machines only."""
    id: Required[Input[str | int | bool] | object]
    """The cloud's id for the imported image. A change reaches new machines only."""
    arch: Input[Literal["amd64", "arm64"]] | object
    """Its architecture. A change reaches new machines only. Default: `amd64`."""
    extensions: Input[Sequence[Input[str | int]]] | object
    """Its extensions. A change reaches new machines only."""
    kernelArgs: Input[Sequence[Input[str | int | bool]]] | object
    """Its extra kernel arguments. A change reaches new machines only."""


class Credentials(TypedDict, total=False):
    secretName: Required[Input[str | int] | object]
    """The Secret that the autoscaler reads. A change applies in place."""
    namespace: Input[str | int] | object
    """Required for a platform location; a tenant's is its own. A change applies in place."""


class HetznerLocation(TypedDict, total=False):
    """Its Secret has the key HCLOUD_TOKEN."""

    type: Required[Input[Literal["cloud-talos-hetzner"]] | object]
    """A Hetzner Cloud project. A change is refused: add a new pool instead."""
    region: Required[Input[str | int | bool] | object]
    """The cloud's region. A change is refused: add a new pool instead."""
    images: Sequence[Image | UntypedSection] | Later
    """The Talos images imported there. A change reaches new machines only."""
    credentials: Required[Credentials | UntypedSection]
    """The account's credentials. A change applies in place."""
    nodeCidr: Input[str] | object
    """The range of the nodes' own addresses. A change reaches new machines only."""
    network: Input[str | int | bool] | object
    """A private network's name or id. A change reaches new machines only."""
    firewall: Input[str | int | bool] | object
    """A firewall's name or id. A change reaches new machines only."""


class AzureLocation(TypedDict, total=False):
    """Its Secret has the keys ARM_TENANT_ID, ARM_CLIENT_ID and ARM_CLIENT_SECRET."""

    type: Required[Input[Literal["cloud-talos-azure"]] | object]
    """An Azure resource group. A change is refused: add a new pool instead."""
    region: Required[Input[str | int | bool] | object]
    """The cloud's region. A change is refused: add a new pool instead."""
    images: Sequence[Image | UntypedSection] | Later
    """The Talos images imported there. A change reaches new machines only."""
    credentials: Required[Credentials | UntypedSection]
    """The account's credentials. A change applies in place."""
    nodeCidr: Input[str] | object
    """The range of the nodes' own addresses. A change reaches new machines only."""
    resourceGroup: Required[Input[str | int] | object]
    """Where the scale sets go. A change is refused: add a new pool instead."""
    subnetId: Required[Input[str | int] | object]
    """The nodes' subnet. It also names the subscription. A change is refused: add a new pool instead."""
    publicAddresses: Input[bool] | object
    """The mesh needs them, as KubeVirt VMs are behind NAT. A change reaches new machines only. Default:
    `true`."""


class AwsLocation(TypedDict, total=False):
    """Its Secret has the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."""

    type: Required[Input[Literal["cloud-talos-aws"]] | object]
    """An AWS account and region. A change is refused: add a new pool instead."""
    region: Required[Input[str | int | bool] | object]
    """The cloud's region. A change is refused: add a new pool instead."""
    images: Sequence[Image | UntypedSection] | Later
    """The Talos images imported there. A change reaches new machines only."""
    credentials: Required[Credentials | UntypedSection]
    """The account's credentials. A change applies in place."""
    nodeCidr: Input[str] | object
    """The range of the nodes' own addresses. A change reaches new machines only."""
    subnetIds: Required[Input[Sequence[Input[str | int]]] | object]
    """The nodes' subnets. A change reaches new machines only."""
    securityGroupIds: Input[Sequence[Input[str | int]]] | object
    """Their security groups. A change reaches new machines only."""


class GcpLocation(TypedDict, total=False):
    """Its Secret has the key credentials.json."""

    type: Required[Input[Literal["cloud-talos-gcp"]] | object]
    """A Google Cloud project and zone. A change is refused: add a new pool instead."""
    region: Required[Input[str | int | bool] | object]
    """The cloud's region. A change is refused: add a new pool instead."""
    images: Sequence[Image | UntypedSection] | Later
    """The Talos images imported there. A change reaches new machines only."""
    credentials: Required[Credentials | UntypedSection]
    """The account's credentials. A change applies in place."""
    nodeCidr: Input[str] | object
    """The range of the nodes' own addresses. A change reaches new machines only."""
    project: Required[Input[str | int] | object]
    """The project's id. A change is refused: add a new pool instead."""
    zone: Required[Input[str | int] | object]
    """A zone of the region. A change is refused: add a new pool instead."""
    subnetwork: Required[Input[str | int] | object]
    """The nodes' subnetwork. A change reaches new machines only."""
    publicAddresses: Input[bool] | object
    """The mesh needs them, as KubeVirt VMs are behind NAT. A change reaches new machines only. Default:
    `true`."""


AnyBackend: TypeAlias = (
    KubevirtSettings | HetznerSettings | AzureSettings | AwsSettings | GcpSettings | MetalSettings
)

AnyLocation: TypeAlias = HetznerLocation | AzureLocation | AwsLocation | GcpLocation
