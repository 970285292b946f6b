"""Plans the platform's own stack for one management cluster."""

from dataclasses import dataclass

from talos_tenants.manifests import admission, images
from talos_tenants.manifests.objects import MANAGEMENT_CLUSTER, NO_WAIT, Object, ObjectMaker, Stage
from talos_tenants.manifests.rbac import named, role_with_binding, rule, service_account
from talos_tenants.plan.deployer import DEPLOYER, deployer_rules
from talos_tenants.plan.platform_checks import platform_stack_problems
from talos_tenants.spec.platform import PlatformFile, granted
from talos_tenants.spec.problems import Problem, Refused, blocking, suggestion
from talos_tenants.spec.site import Site
from talos_tenants.spec.stack import StackConfig
from talos_tenants.talos.schematic import Schematic


@dataclass(frozen=True)
class PlatformPlan:
    site: Site
    objects: list[Object]
    schematics: list[Schematic]


def _namespace(maker: ObjectMaker, name: str) -> Object:
    mark = {MANAGEMENT_CLUSTER: maker.site.management_name}
    body = maker.body("v1", "Namespace", name, namespace=None, annotations=mark)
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
    problems += blocking(platform_stack_problems(platform, stack, config))
    if problems:
        raise Refused(problems)

    management = platform.management_clusters[name]
    site = Site(stack, "", management, name)
    maker, objects = ObjectMaker(site, None), []
    tenants = sorted(
        (t for t in platform.tenants.values() if t.management_cluster == name), key=lambda t: t.namespace
    )
    for tenant in tenants:
        home = tenant.namespace
        account = maker.body("v1", "ServiceAccount", DEPLOYER, namespace=home, annotations=NO_WAIT)
        subjects = [service_account(DEPLOYER, home)]
        objects += [_namespace(maker, home), Object(home, account)]
        rights = deployer_rules(tenant, management)
        objects += role_with_binding(maker, home, DEPLOYER, rights, subjects, home)
        allowed = {
            key: c
            for key, c in platform.scheduling_classes.items()
            if granted(key, tenant.scheduling.allowed)
        }
        objects += admission.scheduling_guard(maker, home, allowed) if allowed else []
    objects += admission.deletion_guard(maker)

    accounts = [named("Group", f"system:serviceaccounts:{tenant.namespace}") for tenant in tenants]
    if management.volume_expansion:
        rules = [rule("", ["persistentvolumes"], ["get"])]
        objects += role_with_binding(maker, "volumes", "talos-tenants-volumes", rules, accounts, None)
    shared = images.shared_images(management)
    if management.shared_images:
        home, rules = (
            management.shared_images.namespace,
            [rule("cdi.kubevirt.io", ["datavolumes/source"], ["create"])],
        )
        objects += [
            _namespace(maker, home),
            *role_with_binding(maker, "images", "talos-tenants-clone", rules, accounts, home),
        ]
        for url in shared:
            image = images.image_name("talos", url, management.storage_class)
            body = images.data_volume(maker, image, url, management.storage_class, home)
            objects.append(Object(image, body, retained=True, named_by_content=True))
    return PlatformPlan(site, objects, list(shared.values()))
