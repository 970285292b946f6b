"""Refuses a patched config that would lose its cluster, or that a node would refuse after the roll began."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.spec.problems import suggestion
from talos_tenants.talos import versions
from talos_tenants.talos.patches import Documents
from talos_tenants.trees import Path, dig, dotted


def _paths(prefix: str, names: str) -> list[Path]:
    return [(*prefix.split(), *name.split(".")) for name in names.split()]


_IDENTITY = "it carries the node's identity or its way to the cluster. Remove it from the patch"
FENCED: dict[Path, str] = {
    **dict.fromkeys(_paths("machine", "type token ca acceptedCAs features.rbac"), _IDENTITY),
    **dict.fromkeys(_paths("machine", "features.kubernetesTalosAPIAccess"), _IDENTITY),
    **dict.fromkeys(_paths("cluster", "id secret token ca acceptedCAs controlPlane clusterName"), _IDENTITY),
    **dict.fromkeys(
        _paths(
            "cluster", "etcd serviceAccount aggregatorCA secretboxEncryptionSecret aescbcEncryptionSecret"
        ),
        "it belongs to a control plane. Remove it from the patch",
    ),
    **dict.fromkeys(_paths("cluster network", "podSubnets serviceSubnets dnsDomain"), "use cluster.network"),
    **dict.fromkeys(_paths("", "version persist"), "Talos accepts no other value. Remove it from the patch"),
    ("machine", "kubelet", "image"): "use kubernetesVersion, and the platform's sources.images",
    ("machine", "nodeTaints"): "a worker cannot taint itself once registered. Use the pool's taints",
    ("machine", "install", "extensions"): "use talos.extensions",
    ("machine", "install", "extraKernelArgs"): "a disk image ignores it. Use talos.kernelArgs",
    **dict.fromkeys(
        _paths(
            "machine kubelet extraConfig",
            "apiVersion kind authentication authorization cgroupRoot kubeletCgroups systemCgroups port "
            "protectKernelDefaults resolvConf rotateCertificates staticPodPath seccompDefault",
        )
        + _paths(
            "machine kubelet extraArgs",
            "config kubeconfig bootstrap-kubeconfig cert-dir container-runtime container-runtime-endpoint",
        ),
        "Talos sets it itself. Remove it from the patch",
    ),
}

_KEYS: dict[Path, str] = {
    (): "version debug persist machine cluster",
    (
        "machine",
    ): "type token ca acceptedCAs certSANs controlPlane kubelet pods network disks install files env "
    "time sysctls sysfs registries systemDiskEncryption features udev logging kernel seccompProfiles "
    "baseRuntimeSpecOverrides nodeLabels nodeAnnotations nodeTaints",
    ("machine", "kubelet"): "image clusterDNS extraArgs extraMounts extraConfig credentialProviderConfig "
    "defaultRuntimeSeccompProfileEnabled registerWithFQDN nodeIP skipNodeRegistration "
    "disableManifestsDirectory",
    ("machine", "network"): "hostname interfaces nameservers searchDomains extraHostEntries kubespan "
    "disableSearchDomain",
    ("machine", "install"): "disk diskSelector extraKernelArgs image extensions wipe legacyBIOSSupport "
    "bootloader grubUseUKICmdline",
    ("machine", "time"): "disabled servers bootTimeout",
    ("machine", "registries"): "mirrors config",
    ("machine", "kernel"): "modules",
    (
        "machine",
        "features",
    ): "rbac stableHostname kubernetesTalosAPIAccess apidCheckExtKeyUsage diskQuotaSupport "
    "kubePrism hostDNS imageCache nodeAddressSortAlgorithm",
    ("cluster",): "id secret controlPlane clusterName network token aescbcEncryptionSecret "
    "secretboxEncryptionSecret ca acceptedCAs aggregatorCA serviceAccount apiServer controllerManager proxy "
    "scheduler discovery etcd coreDNS externalCloudProvider extraManifests "
    "extraManifestHeaders inlineManifests "
    "adminKubeconfig allowSchedulingOnControlPlanes",
}
_KNOWN = {path: frozenset(names.split()) for path, names in _KEYS.items()}

# By the Talos minor that brought them. Cluster API's bootstrap provider parses no later kind.
_KINDS = {
    12: "Ethernet EventSink ExtensionService KmsgLog KubeSpanEndpoints NetworkDefaultAction NetworkRule "
    "PCIDriverRebind SideroLink TrustedRoots Volume ExistingVolume RawVolume SwapVolume "
    "UserVolume WatchdogTimer "
    "Zswap Hostname Resolver TimeSync RegistryMirror RegistryAuth RegistryTLS Link DHCPv4 "
    "DHCPv6 VLAN Bond Bridge "
    "Wireguard StaticHost DummyLink LinkAlias OOM",
    13: "Environment KubeSpan BlackholeRoute RoutingRule VRF TCPProbe ExternalVolume ImageVerification",
}
_EXCLUSIVE: dict[str, list[Path]] = {
    "ResolverConfig": _paths("machine network", "nameservers searchDomains disableSearchDomain"),
    "HostnameConfig": _paths("machine", "network.hostname features.stableHostname"),
    "TimeSyncConfig": _paths("machine", "time"),
    "KubeSpanConfig": _paths("machine", "network.kubespan"),
}
_SELF_SET = (
    "kubernetes.io/hostname kubernetes.io/os kubernetes.io/arch topology.kubernetes.io/zone "
    "topology.kubernetes.io/region"
)


def _in_domain(key: str, *domains: str) -> bool:
    prefix = key.rpartition("/")[0]
    return any(prefix == domain or prefix.endswith(f".{domain}") for domain in domains)


def kubelet_may_set(label: str) -> bool:
    """What the NodeRestriction admission plugin lets a node put on itself."""
    return (
        not _in_domain(label, "kubernetes.io", "k8s.io")
        or _in_domain(label, "node.kubernetes.io", "kubelet.kubernetes.io")
        or label in _SELF_SET.split()
    )


def cluster_api_syncs(label: str) -> bool:
    return label.startswith("node-role.kubernetes.io/") or _in_domain(
        label, "node-restriction.kubernetes.io", "node.cluster.x-k8s.io"
    )


def objections(before: Documents, after: Documents, talos_version: str) -> Iterator[str]:
    old, new = before[0], after[0]
    for path, known in _KNOWN.items():
        section = dig(new, *path, default={})
        if not isinstance(section, dict):
            yield f"{dotted(path)} must be a map. Check the indentation."
            return
        for key in sorted(section.keys() - known):
            yield f"Talos has no setting {dotted((*path, key))}. {suggestion(key, known)}"
    if old is not new:
        for path, reason in FENCED.items():
            if _changed(old, new, path):
                yield f"a patch may not touch {dotted(path)}: {reason}."
    hosts = ("machine", "network", "extraHostEntries")
    if any(entry not in dig(new, *hosts, default=[]) for entry in dig(old, *hosts, default=[])[:1]):
        yield f"a patch may not remove the endpoint's entry from {dotted(hosts)}. Add entries instead."
    for label in dig(new, "machine", "nodeLabels", default={}):
        if not kubelet_may_set(label):
            yield f"a node may not give itself the label {label}. Use the pool's labels or roles."
    for document in after[1:]:
        yield from _document_objections(document, new, talos_version)


def _changed(old: Any, new: Any, path: Path) -> bool:
    for step in path:
        if old is new:
            return False
        old = old.get(step) if isinstance(old, dict) else None
        new = new.get(step) if isinstance(new, dict) else None
    return bool(old != new)


def _document_objections(document: dict[str, Any], main: dict[str, Any], talos_version: str) -> Iterator[str]:
    kind, minor = str(document["kind"]), versions.minor(talos_version)
    known = [f"{name}Config" for since, names in _KINDS.items() if since <= minor for name in names.split()]
    if kind not in known:
        yield f"a worker on Talos {talos_version} cannot take a {kind} here. {suggestion(kind, known)}"
    elif document.get("apiVersion") != "v1alpha1":
        yield f"the {kind} needs `apiVersion: v1alpha1`. Add it."
    for path in _EXCLUSIVE.get(kind, ()):
        if dig(main, *path) is not None:
            yield f"Talos refuses a {kind} beside {dotted(path)}. Patch that field, or delete it first."
