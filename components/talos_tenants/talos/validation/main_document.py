"""The v1alpha1 document."""

import re
from collections.abc import Iterator
from typing import Any

from talos_tenants.talos.validation.encryption import SYSTEM_DISK_ENCRYPTION
from talos_tenants.talos.validation.kubelet import KUBELET_CONFIGURATION
from talos_tenants.talos.validation.machine_network import MACHINE_NETWORK
from talos_tenants.talos.validation.runtime_spec import RUNTIME_SPEC
from talos_tenants.talos.validation.shapes import (
    ANYTHING,
    Changed,
    Checked,
    Fault,
    Fields,
    ListOf,
    MapOf,
    Required,
    Since,
    is_unknown_offline,
    items_of,
)
from talos_tenants.talos.validation.values import (
    ADDRESS_FILTER,
    ANY_MAP,
    BASE64,
    DURATION,
    FLAG,
    INT,
    LABEL_NAME,
    LABEL_TEXT,
    SIZE,
    TEXT,
    TEXT_BY_NAME,
    TEXTS,
    UINT32,
    as_text,
    bytes_of,
    is_on,
    is_size,
    one_in_any_case,
    one_of,
    text,
    url,
)
from talos_tenants.trees import Tree

_RESERVED_ANNOTATIONS = ("talos.dev/owned-annotations", "talos.dev/owned-labels", "talos.dev/owned-taints")
_MOST_ANNOTATION_BYTES = 256 << 10


def _is_text_or_texts(value: Any) -> Iterator[Fault]:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        yield Fault((), "must be text, or a list of texts.")


def _only_the_last_fills_the_disk(disk: Tree) -> Iterator[Fault]:
    for index, partition in items_of(disk, "partitions")[:-1]:
        size = partition.get("size")
        if not is_unknown_offline(size) and not bytes_of(as_text(size) or "0"):
            yield Fault(("partitions", index), "only the last partition may fill the disk. Give this a size.")


def _annotations_fit(annotations: Tree) -> Iterator[Fault]:
    for key in annotations.keys() & _RESERVED_ANNOTATIONS:
        yield Fault((key,), "Talos keeps this annotation for itself. Remove it.")
    if sum(len(key) + len(as_text(value)) for key, value in annotations.items()) > _MOST_ANNOTATION_BYTES:
        yield Fault((), "these take more than 256 KiB. Shorten them.")


def _forwarding_has_a_server(host_dns: Tree) -> Iterator[Fault]:
    if is_on(host_dns.get("forwardKubeDNSToHost")) and not is_on(host_dns.get("enabled")):
        yield Fault(("forwardKubeDNSToHost",), "needs `enabled: true` beside it. Add that.")


def _manifests_are_enabled(provider: Tree) -> Iterator[Fault]:
    if provider.get("manifests") and not is_on(provider.get("enabled")):
        yield Fault(("manifests",), "needs `enabled: true` beside it. Add that, or remove this.")


_ARGUMENTS = MapOf(Changed("v1.13.0", TEXT, Checked(ANYTHING, _is_text_or_texts)))
_ID_MAPPINGS = ListOf({"containerID": UINT32, "hostID": UINT32, "size": UINT32})
_MOUNT: Fields = {
    "destination": TEXT,
    "gidMappings": _ID_MAPPINGS,
    "options": TEXTS,
    "source": TEXT,
    "type": TEXT,
    "uidMappings": _ID_MAPPINGS,
}
_KUBELET: Fields = {
    "clusterDNS": TEXTS,
    "credentialProviderConfig": ANY_MAP,
    "defaultRuntimeSeccompProfileEnabled": FLAG,
    "disableManifestsDirectory": FLAG,
    "extraArgs": _ARGUMENTS,
    "extraConfig": KUBELET_CONFIGURATION,
    "extraMounts": ListOf(_MOUNT),
    "image": TEXT,
    "nodeIP": {"validSubnets": ListOf(ADDRESS_FILTER)},
    "registerWithFQDN": FLAG,
    "skipNodeRegistration": FLAG,
}
_DISK_SELECTOR: Fields = {
    "busPath": TEXT,
    "modalias": TEXT,
    "model": TEXT,
    "name": TEXT,
    "serial": TEXT,
    "size": text(
        "a size or a comparison, like `>= 1TB`",
        lambda value: is_size(re.sub(r"^([<>]=?|==)", "", value.strip()).strip()),
        blank_is_omitted=False,
    ),
    "type": TEXT,
    "uuid": TEXT,
    "wwid": TEXT,
}
_INSTALL: Fields = {
    "bootloader": FLAG,
    "disk": TEXT,
    "diskSelector": _DISK_SELECTOR,
    "extensions": ListOf({"image": TEXT}),
    "extraKernelArgs": TEXTS,
    "grubUseUKICmdline": FLAG,
    "image": TEXT,
    "legacyBIOSSupport": FLAG,
    "wipe": FLAG,
}
HOST_DNS: Fields = {"enabled": FLAG, "forwardKubeDNSToHost": FLAG, "resolveMemberNames": FLAG}
_FEATURES: Fields = {
    "apidCheckExtKeyUsage": FLAG,
    "diskQuotaSupport": FLAG,
    "hostDNS": Changed("v1.13.0", HOST_DNS, Checked(HOST_DNS, _forwarding_has_a_server)),
    "imageCache": {"localEnabled": FLAG},
    "kubePrism": {"enabled": FLAG, "port": INT},
    "kubernetesTalosAPIAccess": ANYTHING,
    "nodeAddressSortAlgorithm": one_in_any_case("v1", "v2", also=("",)),
    "rbac": FLAG,
    "stableHostname": FLAG,
}
_LOG_DESTINATION: Fields = {
    "endpoint": Required(url("a URL like tcp://192.0.2.1:5044, or udp://", r"(tcp|udp)://[^/?#].*")),
    "extraTags": TEXT_BY_NAME,
    "format": Required(one_of("json_lines")),
}
_REGISTRY: Fields = {
    "auth": {"auth": TEXT, "identityToken": TEXT, "password": TEXT, "username": TEXT},
    "tls": {"ca": BASE64, "clientIdentity": {"crt": BASE64, "key": BASE64}, "insecureSkipVerify": FLAG},
}
_PARTITION: Fields = {"mountpoint": TEXT, "size": SIZE._replace(blank_is_omitted=False)}
_MACHINE: Fields = {
    "acceptedCAs": ANYTHING,
    "baseRuntimeSpecOverrides": RUNTIME_SPEC,
    "ca": ANYTHING,
    "certSANs": TEXTS,
    "controlPlane": {"controllerManager": {"disabled": FLAG}, "scheduler": {"disabled": FLAG}},
    "disks": ListOf(
        Checked(
            {"device": TEXT, "partitions": ListOf(_PARTITION, takes_no_null=True)},
            _only_the_last_fills_the_disk,
        ),
        takes_no_null=True,
    ),
    "env": TEXT_BY_NAME,
    "features": _FEATURES,
    "files": ListOf({"content": TEXT, "op": TEXT, "path": TEXT, "permissions": UINT32}, takes_no_null=True),
    "install": _INSTALL,
    "kernel": {"modules": ListOf({"name": TEXT, "parameters": TEXTS}, takes_no_null=True)},
    "kubelet": _KUBELET,
    "logging": {"destinations": ListOf(_LOG_DESTINATION)},
    "network": MACHINE_NETWORK,
    "nodeAnnotations": Checked(MapOf(TEXT, LABEL_NAME), _annotations_fit),
    "nodeLabels": MapOf(LABEL_TEXT, LABEL_NAME),
    "nodeTaints": TEXT_BY_NAME,
    "pods": ListOf(ANY_MAP),
    "registries": {
        "config": MapOf(_REGISTRY),
        "mirrors": MapOf({"endpoints": TEXTS, "overridePath": FLAG, "skipFallback": FLAG}),
    },
    "seccompProfiles": ListOf({"name": TEXT, "value": ANY_MAP}, takes_no_null=True),
    "sysctls": TEXT_BY_NAME,
    "sysfs": TEXT_BY_NAME,
    "systemDiskEncryption": {"ephemeral": SYSTEM_DISK_ENCRYPTION, "state": SYSTEM_DISK_ENCRYPTION},
    "time": {"bootTimeout": DURATION, "disabled": FLAG, "servers": TEXTS},
    "token": TEXT,
    "type": TEXT,
    "udev": {"rules": TEXTS},
}

_AMOUNTS: Fields = {"cpu": ANYTHING, "memory": ANYTHING}
_COMPONENT: Fields = {
    "env": TEXT_BY_NAME,
    "extraArgs": _ARGUMENTS,
    "extraVolumes": ListOf({"hostPath": TEXT, "mountPath": TEXT, "readonly": FLAG}),
    "image": TEXT,
    "resources": {"limits": _AMOUNTS, "requests": _AMOUNTS},
}
_API_SERVER: Fields = {
    **_COMPONENT,
    "admissionControl": ListOf({"configuration": ANY_MAP, "name": TEXT}, takes_no_null=True),
    "auditPolicy": ANY_MAP,
    "authorizationConfig": ListOf(
        {"name": Required(TEXT), "type": Required(TEXT), "webhook": ANY_MAP}, takes_no_null=True
    ),
    "certSANs": TEXTS,
    "disablePodSecurityPolicy": FLAG,
}
_CNI: Fields = {
    "flannel": {"extraArgs": TEXTS, "kubeNetworkPoliciesEnabled": Since("v1.13.0", FLAG)},
    "name": TEXT,
    "urls": TEXTS,
}
_CLUSTER: Fields = {
    "acceptedCAs": ANYTHING,
    "adminKubeconfig": {"certLifetime": DURATION},
    "aescbcEncryptionSecret": TEXT,
    "aggregatorCA": ANYTHING,
    "allowSchedulingOnControlPlanes": FLAG,
    "allowSchedulingOnMasters": FLAG,
    "apiServer": _API_SERVER,
    "ca": ANYTHING,
    "clusterName": TEXT,
    "controlPlane": ANYTHING,
    "controllerManager": _COMPONENT,
    "coreDNS": {"disabled": FLAG, "image": TEXT},
    "discovery": {
        "enabled": FLAG,
        "registries": {"kubernetes": {"disabled": FLAG}, "service": {"disabled": FLAG, "endpoint": TEXT}},
    },
    "etcd": ANYTHING,
    "externalCloudProvider": Checked(
        {"enabled": FLAG, "manifests": ListOf(url("a URL", r"\w+://[^/?#].*"))}, _manifests_are_enabled
    ),
    "extraManifestHeaders": TEXT_BY_NAME,
    "extraManifests": TEXTS,
    "id": TEXT,
    "inlineManifests": ListOf({"contents": TEXT, "name": Required(TEXT)}),
    "network": {"cni": _CNI, "dnsDomain": TEXT, "podSubnets": TEXTS, "serviceSubnets": TEXTS},
    "proxy": {"disabled": FLAG, "extraArgs": _ARGUMENTS, "image": TEXT, "mode": TEXT},
    "scheduler": {**_COMPONENT, "config": ANY_MAP},
    "secret": TEXT,
    "secretboxEncryptionSecret": TEXT,
    "serviceAccount": ANYTHING,
    "token": TEXT,
}

MAIN_DOCUMENT: Fields = {
    "cluster": _CLUSTER,
    "debug": FLAG,
    "machine": _MACHINE,
    "persist": FLAG,
    "version": TEXT,
}
