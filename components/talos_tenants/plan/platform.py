"""Plans the platform's own stack for one management cluster."""

from dataclasses import dataclass

from talos_tenants.backends.kubevirt import AUTOSCALER_RULES
from talos_tenants.manifests import admission, cloud_controller, csi, gateway, images
from talos_tenants.manifests.objects import MANAGEMENT_CLUSTER, NO_WAIT, Object, Stage, Stamp
from talos_tenants.manifests.rbac import named, role_with_binding, rule, service_account
from talos_tenants.spec.platform import PlatformFile, granted
from talos_tenants.spec.problems import Problem, Refused, suggestion
from talos_tenants.spec.site import Site
from talos_tenants.spec.stack import StackConfig
from talos_tenants.talos.schematic import Schematic
from talos_tenants.trees import Tree

DEPLOYER = "talos-tenants-deployer"
_MANAGED = {
    "": "configmaps secrets serviceaccounts services",
    "apps": "deployments",
    "networking.k8s.io": "ingresses",
    "rbac.authorization.k8s.io": "roles rolebindings",
    "cluster.x-k8s.io": "clusters machinedeployments machinehealthchecks",
    "addons.cluster.x-k8s.io": "clusterresourcesets",
    "bootstrap.cluster.x-k8s.io": "talosconfigtemplates kubeadmconfigtemplates",
    "controlplane.cluster.x-k8s.io": "kamajicontrolplanes",
    "infrastructure.cluster.x-k8s.io": "kubevirtclusters kubevirtmachinetemplates",
    "cdi.kubevirt.io": "datavolumes",
    "helm.toolkit.fluxcd.io": "helmreleases",
    "source.toolkit.fluxcd.io": "helmrepositories",
    "cozystack.io": "workloadmonitors",
    "v1.edp.epam.com": "keycloakclients keycloakclientscopes",
}


def deployer_rules(namespace: str, *, has_gateway: bool = False) -> list[Tree]:
    # Only where the platform offers a Gateway, since a route may attach to any that admits it.
    routes = {gateway.GROUP: "httproutes tlsroutes"} if has_gateway else {}
    return [
        *(
            rule(group, kinds, "get list watch create update patch delete")
            for group, kinds in (_MANAGED | routes).items()
        ),
        rule("", "events", "list watch"),
        # To see whether Kamaji runs what it was given, and why a container does not start.
        rule("kamaji.clastix.io", "tenantcontrolplanes", "get"),
        rule("", "pods/log", "get"),
        # For `tenantctl verify`, where there is no public way to the API server or the signer.
        rule("", "pods/portforward", "get create"),
        rule("snapshot.storage.k8s.io", "volumesnapshots", "list"),
        rule("", "namespaces", "get", [namespace]),
        # Kubernetes lets an account grant only rights that it has itself.
        *AUTOSCALER_RULES,
        *cloud_controller.RULES,
        *csi.RULES,
        *csi.NFS_RULES,
    ]


@dataclass(frozen=True)
class PlatformPlan:
    site: Site
    objects: list[Object]
    schematics: list[Schematic]


def _namespace(stamp: Stamp, name: str) -> Object:
    mark = {MANAGEMENT_CLUSTER: stamp.site.management_name}
    body = stamp.body("v1", "Namespace", name, namespace=None, annotations=mark)
    # Retained, because deleting a namespace would delete the clusters in it.
    return Object(name, body, Stage.ROOT, retained=True)


def plan_platform(platform: PlatformFile, stack: str, config: StackConfig) -> PlatformPlan:
    name = str(config.settings["managementCluster"])
    problems = list(config.problems) + [
        Problem((key,), "the platform's stack holds no cluster. Put this in a tenant's stack.")
        for key in config.settings.keys() - {"managementCluster"}
    ]
    if name not in platform.management_clusters:
        way_out = suggestion(name, platform.management_clusters)
        problems.append(Problem(("managementCluster",), f"the platform file does not have it. {way_out}"))
    if owners := platform.tenants_of(stack):
        message = (
            f"{stack} is a stack of the tenant {owners[0]}, which may not deploy the platform. Rename it."
        )
        problems.append(Problem(("managementCluster",), message))
    if problems:
        raise Refused(problems)

    management = platform.management_clusters[name]
    site = Site(stack, "", management, name)
    stamp, objects = Stamp(site, None), []
    tenants = sorted(
        (t for t in platform.tenants.values() if t.management_cluster == name), key=lambda t: t.namespace
    )
    for tenant in tenants:
        home = tenant.namespace
        account = stamp.body("v1", "ServiceAccount", DEPLOYER, namespace=home, annotations=NO_WAIT)
        subjects = [service_account(DEPLOYER, home)]
        objects += [_namespace(stamp, home), Object(home, account)]
        rights = deployer_rules(home, has_gateway=bool(management.gateway))
        objects += role_with_binding(stamp, home, DEPLOYER, rights, subjects, home)
        allowed = {
            key: c
            for key, c in platform.scheduling_classes.items()
            if granted(key, tenant.scheduling.allowed)
        }
        objects += admission.scheduling_guard(stamp, home, allowed) if allowed else []
    objects += admission.deletion_guard(stamp)

    accounts = [named("Group", f"system:serviceaccounts:{tenant.namespace}") for tenant in tenants]
    if management.volume_expansion:
        rules = [rule("", "persistentvolumes", "get")]
        objects += role_with_binding(stamp, "volumes", "talos-tenants-volumes", rules, accounts, None)
    shared = images.shared_images(management)
    if management.shared_images:
        home, rules = (
            management.shared_images.namespace,
            [rule("cdi.kubevirt.io", "datavolumes/source", "create")],
        )
        objects += [
            _namespace(stamp, home),
            *role_with_binding(stamp, "images", "talos-tenants-clone", rules, accounts, home),
        ]
        for url in shared:
            image = images.image_name("talos", url, management.storage_class)
            body = images.data_volume(stamp, image, url, management.storage_class, home)
            objects.append(Object(image, body, retained=True, named_by_content=True))
    return PlatformPlan(site, objects, list(shared.values()))
