"""KubeVirt's cloud controller, which gives a tenant LoadBalancer Services."""

from talos_tenants.deferred import Computed
from talos_tenants.manifests.objects import Object, ObjectMaker
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.manifests.rbac import READ, READ_AND_WRITE, rule
from talos_tenants.manifests.workloads import KUBECONFIG, container, controller, mount
from talos_tenants.trees import Tree, compact, deep_merge
from talos_tenants.yaml_text import dump

RULES = [
    rule("kubevirt.io", ["virtualmachines", "virtualmachineinstances"], READ),
    rule("", ["pods"], READ),
    rule("", ["services"], READ_AND_WRITE),
    rule("discovery.k8s.io", ["endpointslices"], READ_AND_WRITE),
]


def cloud_controller(maker: ObjectMaker, cluster: str, values: Tree) -> list[Object]:
    site, profile = maker.site, profile_of(maker.site)
    defaults = {
        "namespace": site.namespace,
        "loadBalancer": {
            "creationPollInterval": 5,
            "creationPollTimeout": 60,
            **profile.cloud_controller_load_balancer,
        },
        "infraLabels": profile.tenant_resource_labels(cluster),
    }
    config = deep_merge(compact(defaults), values, {"namespace": site.namespace})
    main = container(
        site,
        "kubevirt-cloud-controller-manager",
        profile.cloud_controller_image,
        command=["/bin/kubevirt-cloud-controller-manager"],
        args=[
            "--cloud-provider=kubevirt",
            "--cloud-config=/etc/cloud/cloud-config",
            f"--kubeconfig={KUBECONFIG}",
            f"--cluster-name={cluster}",
            # Nodes are Cluster API's and the Talos controller's, so this one needs no cluster-wide right.
            f"--controllers={profile.cloud_controller_controllers}",
            "--authentication-skip-lookup=true",
        ],
        volumeMounts=[mount("cloud-config", "/etc/cloud")],
    )
    name, config_name = f"{cluster}-kccm", f"{cluster}-cloud-config"
    return [
        Object(
            "kccm", maker.body("v1", "ConfigMap", config_name, data={"cloud-config": Computed(config, dump)})
        ),
        *controller(
            maker,
            "kccm",
            name,
            [main],
            rules=RULES,
            volumes=[{"name": "cloud-config", "configMap": {"name": config_name}}],
            inputs=config,
            selector={"k8s-app": name},
        ),
    ]
