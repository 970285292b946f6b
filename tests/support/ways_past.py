"""Ways past a grant or to a neighbour: the rule that refuses each, the edit, and a lawful twin of it."""

from support.files import REMOVE, edited, sysctl
from support.neighbours import ACMES_SCHEMA, BALANCED, GLOBEX
from support.stacks import POOLS

POOL, BACKEND, API_SERVER = "nodePools.general", "nodePools.general.backend", "cluster.controlPlane.apiServer"
NEWER_GRANTS = ("dataStores", "storageClasses", "gpus", "chartRepositories", "apiServerFlags")
FIRST_EDITION = {
    "edition": 1,
    "platformStacks": REMOVE,
    **{f"{GLOBEX}.{key}": REMOVE for key in NEWER_GRANTS},
}
OWN_DEFAULT = "tenant_globex_globex_web"


def adopted(schema, user=None):
    return {
        "cluster.adopted": {"release": "old", "dataStoreSchema": schema, "dataStoreUsername": user or schema}
    }


def hetzner(instance_type):
    return {
        **BALANCED,
        "nodePools.burst": edited(POOLS["cloud-talos-hetzner"], {"backend.instanceType": instance_type}),
    }


def patched(path, value):
    return {f"{POOL}.talos.patches": [edited({}, {path: value})]}


def annotated(key, value):
    return {**BALANCED, "cluster.endpoint.annotations": {key: value}}


def sized(**pod_cpu):
    return {
        f"{BACKEND}.instanceType": REMOVE,
        BACKEND: {"resources": {"cpu": 1, "memory": "2Gi"}, "podCpu": pod_cpu},
    }


def chart(repository, name="web", version="1.0.0"):
    return {"cluster.addons.charts.web": {"repository": repository, "chart": name, "version": version}}


def service_labels(labels):
    return {"cluster.addons.cloudController.values": {"infraLabels": labels}}


def mounted(path):
    return {f"{API_SERVER}.extraVolumes": [{"name": "files", "mountPath": path, "configMap": "files"}]}


def flags(*given):
    return {f"{API_SERVER}.extraArgs": list(given)}


IPS, HOSTNAME = "metallb.io/loadBalancerIPs", "external-dns.alpha.kubernetes.io/hostname"
LABELS, INSTALLER = "machine.nodeLabels", "machine.install.image"
OURS = "factory.talos.dev/openstack-installer/abc:v1.13.6"
IN_EVERY_EDITION = {
    "a neighbour's derived schema": ("not-the-owner", adopted(ACMES_SCHEMA), adopted(OWN_DEFAULT)),
    "that schema in capitals": ("not-the-owner", adopted(ACMES_SCHEMA.upper()), adopted(OWN_DEFAULT)),
    "a neighbour's user alone": ("not-the-owner", adopted(OWN_DEFAULT, ACMES_SCHEMA), adopted(OWN_DEFAULT)),
    "Kamaji's default for a neighbour": (
        "not-the-owner",
        adopted("tenant_acme_kubernetes_shop"),
        adopted(OWN_DEFAULT),
    ),
    "a schema vouched for as a neighbour's": ("not-the-owner", adopted("acme_legacy"), adopted(OWN_DEFAULT)),
    "etcd's root user": ("not-the-owner", adopted(OWN_DEFAULT, "root"), adopted(OWN_DEFAULT)),
    "a prefix inside a neighbour's": ("invalid-setting", adopted("legacy/secrets"), adopted(OWN_DEFAULT)),
    "a variable in an instance type": ("invalid-setting", hetzner("cpx$(HCLOUD_TOKEN)"), hetzner("cpx42")),
    "a region in an instance type": ("invalid-setting", hetzner("cpx42:ash"), hetzner("cpx42")),
    "a variable in a flag": ("invalid-setting", flags("--event-ttl=$(TOKEN)"), flags("--event-ttl=2h")),
    "a comma in a label's value": (
        "invalid-setting",
        patched(LABELS, {"a": "b,c=d"}),
        patched(LABELS, {"a": "b"}),
    ),
    "a comma in a label's key": (
        "invalid-setting",
        patched(LABELS, {"a=b,c": "d"}),
        patched(LABELS, {"a": 1}),
    ),
    "a comma in the name of a label's secret": (
        "invalid-setting",
        patched(LABELS, {"a": {"fromSecret": "b,c=d"}}),
        patched(LABELS, {"a": {"fromSecret": "b"}}),
    ),
    "a semicolon in a reservation": (
        "invalid-setting",
        patched("machine.kubelet.extraConfig.kubeReserved", {"cpu": "1;os=x"}),
        patched("machine.kubelet.extraConfig.kubeReserved", {"cpu": "100m"}),
    ),
    "a pool moved to no stack": (
        "not-the-owner",
        {f"{POOL}.movedTo": "nowhere"},
        {f"{POOL}.movedTo": "globex-two"},
    ),
    "a pool moved to a neighbour": (
        "not-the-owner",
        {f"{POOL}.movedTo": "acme-prod"},
        {f"{POOL}.movedTo": "globex-two"},
    ),
    "a pool moved to its own stack": ("invalid-setting", {f"{POOL}.movedTo": "globex-web"}, {}),
    "a moved pool over the quota": (
        "tenant-quota",
        {POOL: {"movedTo": "globex-two", "replicas": 14}},
        {POOL: {"movedTo": "globex-two", "replicas": 11}},
    ),
    "a pod's CPU request": ("tenant-quota", sized(request=14), sized(request=13)),
    "a pod's CPU limit with no request": ("tenant-quota", sized(limit=14), sized(limit=14, request=1)),
    "an installer in a patch": (
        "image-source-allowed",
        patched(INSTALLER, "example.net/x:v1"),
        patched(INSTALLER, OURS),
    ),
    "an installer in a secret": ("image-source-allowed", patched(INSTALLER, {"fromSecret": "x"}), {}),
    "an installer by RFC 6902": (
        "image-source-allowed",
        {
            f"{POOL}.talos.patches": [
                [{"op": "replace", "path": "/machine/install/image", "value": "example.net/x"}]
            ]
        },
        {f"{POOL}.talos": sysctl("1")},
    ),
    "an IPv6 address": (
        "endpoint-allowed",
        annotated(IPS, "2001:DB8:AC::1"),
        annotated(IPS, "2001:DB8:61:0::1"),
    ),
    "a second address": (
        "endpoint-allowed",
        annotated(IPS, "198.51.100.9,203.0.113.1"),
        annotated(IPS, "198.51.100.9"),
    ),
    "an IPv4 address spelt as IPv6": (
        "endpoint-allowed",
        annotated("example.org/note", "::ffff:cb00:7101"),
        annotated("example.org/note", "team.shop.prod"),
    ),
    "a host in capitals": (
        "endpoint-allowed",
        annotated(HOSTNAME, "WWW.ACME.EXAMPLE.ORG"),
        annotated(HOSTNAME, "API.GLOBEX.EXAMPLE.ORG."),
    ),
    "a domain of two labels": (
        "endpoint-allowed",
        annotated(HOSTNAME, "example.org"),
        annotated("example.org/owner", "example.org"),
    ),
    "a volume over the API server": (
        "invalid-setting",
        mounted("/usr/local/bin"),
        mounted("/usr/local/etc/files"),
    ),
    "a volume over all programs": ("invalid-setting", mounted("/usr"), mounted("/etc/files")),
    "a URL as a chart's name": (
        "invalid-setting",
        chart("oci://charts.example.org/globex", "oci://example.net/web"),
        chart("oci://charts.example.org/globex"),
    ),
    "a path as a chart's version": (
        "invalid-setting",
        chart("oci://charts.example.org/globex", version="../../acme/web"),
        chart("oci://charts.example.org/globex", version=">=1.2.0-0, <2 || 3.x"),
    ),
    "a comma in a label of its load balancers": (
        "invalid-setting",
        service_labels({"example.org/pool": "a,b"}),
        service_labels({}),
    ),
    "a step out of a repository": (
        "invalid-setting",
        chart("oci://charts.example.org/globex/%2e%2e/acme"),
        chart("oci://charts.example.org/globex/apps", "team/web"),
    ),
}
NEEDING_A_NEWER_GRANT = {
    "a datastore": (
        "data-store-allowed",
        {"cluster.dataStore": "acme-etcd"},
        {"cluster.dataStore": "globex-etcd"},
    ),
    "a schema that nobody vouches for": (
        "data-store-identity-allowed",
        adopted("legacy"),
        adopted(OWN_DEFAULT),
    ),
    "a storage class": (
        "storage-class-allowed",
        {f"{BACKEND}.storageClass": "acme-disks"},
        {f"{BACKEND}.storageClass": "globex-disks"},
    ),
    "a device": (
        "gpu-allowed",
        {f"{BACKEND}.gpus": [{"name": "example.org/large"}]},
        {f"{BACKEND}.gpus": [{"name": "example.org/small"}]},
    ),
    "a repository whose name only starts alike": (
        "chart-repository-allowed",
        chart("oci://charts.example.org/globex-rival"),
        chart("oci://charts.example.org/globex"),
    ),
    "a flag": (
        "api-server-flag-allowed",
        {**flags("--authorization-mode=AlwaysAllow"), "cluster.edition": 1},
        flags("--event-ttl=2h"),
    ),
    "a flag's value": ("api-server-flag-allowed", flags("--v=10"), flags("--v=4")),
    "a label that chooses a proxy for its load balancers": (
        "annotation-allowed",
        service_labels({"service.kubernetes.io/service-proxy-name": "cozy-proxy"}),
        service_labels({}),
    ),
    "another's load balancer on Harvester": (
        "annotation-allowed",
        annotated("cloudprovider.harvesterhci.io/primary-service", "tenant-acme/acme-prod"),
        annotated("example.org/primary-service", "web"),
    ),
    "an address pool": (
        "annotation-allowed",
        annotated("metallb.io/address-pool", "acme"),
        annotated("example.org/pool", "a"),
    ),
}
