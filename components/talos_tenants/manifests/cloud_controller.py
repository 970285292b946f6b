"""KubeVirt's cloud controller, which gives a tenant LoadBalancer Services."""

from talos_tenants.late import Computed
from talos_tenants.manifests import cozystack, sources
from talos_tenants.manifests.objects import Object, Stamp
from talos_tenants.manifests.rbac import rule
from talos_tenants.manifests.workloads import KUBECONFIG, container, controller, mount
from talos_tenants.trees import Tree, compact, deep_merge
from talos_tenants.yaml_text import dump

_WRITE = "get list watch create update patch delete"
RULES = [
    rule("kubevirt.io", "virtualmachines virtualmachineinstances", "get list watch"),
    rule("", "pods", "get list watch"),
    rule("", "services", _WRITE),
    rule("discovery.k8s.io", "endpointslices", _WRITE),
]
# Nodes are Cluster API's and the Talos controller's, so this one needs no cluster-wide right.
# Each build exits at a name that it does not know, and Cozystack's has only the longer ones.
_CONTROLLERS = {
    "cozystack": "*,-cloud-node-controller,-cloud-node-lifecycle-controller",
    "stock": "*,-cloud-node,-cloud-node-lifecycle",
}


def cloud_controller(stamp: Stamp, cluster: str, values: Tree) -> list[Object]:
    site = stamp.site
    own_endpoints = {"enableEPSController": True, "selectorless": True} if site.is_cozystack else {}
    defaults = {
        "namespace": site.namespace,
        "loadBalancer": {"creationPollInterval": 5, "creationPollTimeout": 60, **own_endpoints},
        "infraLabels": cozystack.tenant_resource_labels(site, cluster),
    }
    config = deep_merge(compact(defaults), values, {"namespace": site.namespace})
    main = container(
        site,
        "kubevirt-cloud-controller-manager",
        sources.CLOUD_CONTROLLER[site.management.profile],
        command=["/bin/kubevirt-cloud-controller-manager"],
        args=[
            "--cloud-provider=kubevirt",
            "--cloud-config=/etc/cloud/cloud-config",
            f"--kubeconfig={KUBECONFIG}",
            f"--cluster-name={cluster}",
            f"--controllers={_CONTROLLERS[site.management.profile]}",
            "--authentication-skip-lookup=true",
        ],
        volumeMounts=[mount("cloud-config", "/etc/cloud")],
    )
    name, config_name = f"{cluster}-kccm", f"{cluster}-cloud-config"
    return [
        Object(
            "kccm", stamp.body("v1", "ConfigMap", config_name, data={"cloud-config": Computed(config, dump)})
        ),
        *controller(
            stamp,
            "kccm",
            name,
            [main],
            rules=RULES,
            volumes=[{"name": "cloud-config", "configMap": {"name": config_name}}],
            inputs=config,
            selector={"k8s-app": name},
        ),
    ]
