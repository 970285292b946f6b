"""Two tenants on one management cluster. All that is acme's alone has `acme` in its name."""

from support.files import PLATFORM, SMALL, VM, edited
from support.stacks import POOLS
from talos_tenants.manifests.control_plane import data_store_identity

ACMES_SCHEMA = data_store_identity("tenant-acme", "acme-prod")
GLOBEX = "tenants.globex"
SIDE_BY_SIDE = {
    **edited(PLATFORM, {"schedulingClasses.acme-nodes": {"nodeSelector": {"example.org/class": "acme"}}}),
    "edition": 2,
    "platformStacks": ["platform"],
    "tenants": {
        "acme": {
            **PLATFORM["tenants"]["acme"],
            "hosts": ["*.acme.example.org"],
            "addresses": ["203.0.113.0/28", "2001:db8:ac::/64"],
            "dataStores": ["acme-etcd"],
            "dataStoreIdentities": ["acme_legacy"],
            "storageClasses": ["acme-disks"],
        },
        "globex": {
            "managementCluster": "dc1",
            "namespace": "tenant-globex",
            "stacks": ["globex-*"],
            "scheduling": {"allowed": ["general", "spread"], "default": "general"},
            "backends": {
                "kubevirt-talos": {"instanceTypes": ["u1.*"], "customSizes": True},
                "cloud-talos-hetzner": {"instanceTypes": ["cpx*"], "locations": ["hetzner"]},
            },
            "hosts": ["*.globex.example.org"],
            "addresses": ["198.51.100.0/28", "2001:db8:61::/64"],
            "dataStores": ["globex-etcd"],
            "storageClasses": ["globex-disks"],
            "gpus": ["example.org/small"],
            "chartRepositories": ["oci://charts.example.org/globex"],
            "apiServerFlags": ["--event-ttl", "--v=[1-4]"],
            "quota": {"nodes": 12, "cpu": 48, "memory": "192Gi", "disk": "400Gi", "gpus": 4},
        },
    },
}
ACME_PROD = edited(
    SMALL,
    {"cluster.endpoint": {"type": "loadBalancer", "host": "api.acme.example.org", "address": "203.0.113.9"}},
)
BALANCED = {"cluster.endpoint": {"type": "loadBalancer", "address": "198.51.100.9"}}
GLOBEX_WEB = edited(
    SMALL,
    {
        **BALANCED,
        "cluster.controlPlane.apiServer.extraVolumes": [
            {"name": "files", "mountPath": "/etc/files", "configMap": "files"}
        ],
        "cluster.addons.charts.web": {
            "repository": "oci://charts.example.org/globex",
            "chart": "web",
            "version": "1.0.0",
        },
        "cluster.addons.ingressNginx": {"enabled": True, "hosts": ["www.globex.example.org"]},
        "nodePools.general.roles": ["ingress-nginx"],
        "nodePools.sized": {
            "autoscaling": {"min": 0, "max": 2},
            "taints": [{"key": "example.org/gpu", "effect": "NoSchedule"}],
            "backend": {
                "type": VM["type"],
                "resources": {"cpu": 2, "memory": "8Gi"},
                "gpus": [{"name": "example.org/small"}],
                "extraDisks": {"data": {"size": "10Gi"}},
            },
        },
        "nodePools.burst": POOLS["cloud-talos-hetzner"],
    },
)
