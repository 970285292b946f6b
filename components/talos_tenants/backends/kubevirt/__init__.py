"""Talos VMs on the management cluster, rolled by Cluster API."""

from collections.abc import Iterator, Mapping, Sequence

from talos_tenants.backends.contract import Backend, Configs, Machines
from talos_tenants.backends.kubevirt import cluster_api, gpus, instance_types
from talos_tenants.backends.kubevirt.node_name import node_name_problems
from talos_tenants.backends.kubevirt.settings import KubevirtSettings
from talos_tenants.backends.kubevirt.virtual_machine import VmPool, image_of, virtual_machine
from talos_tenants.late import Computed, Text, digest, fill, hashed
from talos_tenants.manifests import cozystack, sources
from talos_tenants.manifests.autoscaler import autoscaler
from talos_tenants.manifests.images import IMAGE_SIZE
from talos_tenants.manifests.objects import CAPI_DEPLOYMENT, STACK, Object, Stamp
from talos_tenants.manifests.placement import class_problems, place
from talos_tenants.manifests.profiles import INFRASTRUCTURE, PROFILES, TALOS_BOOTSTRAP
from talos_tenants.manifests.rbac import rule
from talos_tenants.spec.problems import Problem, suggestion
from talos_tenants.spec.site import Site, stack_label
from talos_tenants.spec.units import format_bytes
from talos_tenants.talos import versions
from talos_tenants.talos.identity import SERVICE_ADDRESS
from talos_tenants.talos.patches import Documents
from talos_tenants.talos.reservations import Capacity, allocatable
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import dump_all

AUTOSCALER_RULES = [
    rule("cluster.x-k8s.io", "machinedeployments machinesets machines machinepools", "get list watch"),
    rule("cluster.x-k8s.io", "machinedeployments/scale", "get update patch"),
    rule("cluster.x-k8s.io", "machines", "update"),
    rule("infrastructure.cluster.x-k8s.io", "kubevirtmachinetemplates", "get list watch"),
]
_FIRST_AUTOSCALER_TO_ASK_BY_KIND = "v1.35.1"


def _autoscaler_env(site: Site, kubernetes_version: str) -> list[Tree]:
    """A v1beta2 reference names no version, and an older autoscaler takes the group's preferred one.

    Beside any other provider that is not KubeVirt's v1alpha1, and it then waits for ever for our template.
    """
    version = versions.parse(sources.autoscaler_version(site.management, kubernetes_version))
    guesses = not site.is_cozystack and version < versions.parse(_FIRST_AUTOSCALER_TO_ASK_BY_KIND)
    return [{"name": "CAPI_VERSION", "value": "v1beta1"}] if guesses else []


def fingerprint(pool: VmPool, vm: Tree, config: Documents) -> str:
    """Of all that a node would see, with placeholders for what only `up` knows."""
    return "f" + digest(fill([pool.kubernetes_version, pool.schematic.version, vm, config]), 16)


class Kubevirt(Backend[KubevirtSettings]):
    type = "kubevirt-talos"
    settings = KubevirtSettings
    replacement = "rolling"
    external = False

    def check(self, pool: VmPool) -> Iterator[Problem]:
        backend = pool.backend
        yield from class_problems(
            pool.site, backend.scheduling_class, (*pool.path, "backend", "schedulingClass")
        )
        if (name := backend.instance_type) and not instance_types.size_of(pool.site, name):
            known = [*instance_types.COMMON, *pool.site.instance_types]
            yield pool.problem(
                "backend.instanceType", f"unknown instance type {name}. {suggestion(name, known)}"
            )
        if backend.resources and backend.resources.cpu % 1000:
            cores = backend.resources.cpu // 1000
            way_out = (
                f"Use {max(cores, 1)} or {max(cores, 1) + 1}, and podCpu.request for a share of the host."
            )
            yield pool.problem("backend.resources.cpu", f"a VM has whole cores. {way_out}")
        if backend.disk_size < IMAGE_SIZE:
            message = f"the Talos image would not fit. Use {format_bytes(IMAGE_SIZE)} or more."
            yield pool.problem("backend.diskSize", message)
        if gpus.has_nvidia(backend) and (message_ := gpus.extension_problem(pool.talos.extensions)):
            yield pool.problem("backend.gpus", message_)
        for key, taken in (("extraDisks", {"system", "cloudinitvolume"}), ("extraNetworks", {"default"})):
            for name in (
                taken & (backend.extra_disks if key == "extraDisks" else backend.extra_networks).keys()
            ):
                yield pool.problem(
                    f"backend.{key}.{name}", "the VM already has one of this name. Choose another."
                )

    def check_configs(self, pool: VmPool, configs: Configs) -> Iterator[Problem]:
        return node_name_problems(pool, configs[""])

    def capacity(self, pool: VmPool) -> Capacity:
        backend = pool.backend
        typed = instance_types.size_of(pool.site, backend.instance_type or "") or (0, 0)
        cpu, memory = (backend.resources.cpu, backend.resources.memory) if backend.resources else typed
        disk = backend.disk_size + sum(disk.size for disk in backend.extra_disks.values())
        return Capacity(cpu, memory, disk, sum(gpu.count for gpu in backend.gpus))

    def config_layers(self, pool: VmPool) -> dict[str, Tree]:
        management = pool.site.management
        domains = dict.fromkeys((management.domain, "cluster.local"))
        network = {
            "nameservers": [management.dns_address],
            # NFS volumes name their server by a short Service name.
            "searchDomains": [name for domain in domains for name in (f"svc.{domain}", domain)],
            "extraHostEntries": [{"ip": SERVICE_ADDRESS, "aliases": pool.cluster.service_names}],
        }
        install = {"disk": "/dev/vda", "image": pool.schematic.installer("openstack"), "wipe": False}
        machine = {"network": network, "install": install, **gpus.gpu_layer(pool)}
        return {"": {"machine": machine}}

    def delivered_configs(self, pool: VmPool, configs: Configs) -> Mapping[str, Text]:
        return {"": Computed(configs[""], dump_all)}

    def machines(self, pool: VmPool, configs: Configs) -> Machines:
        stamp, config, pin = pool.stamp(), configs[""], pool.settings.pin
        placement, class_mark = place(
            pool.site, pool.backend.scheduling_class, {CAPI_DEPLOYMENT: pool.full_name}
        )
        image, volumes = image_of(pool)
        vm = virtual_machine(pool, image, placement)
        machine = {
            "virtualMachineBootstrapCheck": {"checkStrategy": "none"},
            "virtualMachineTemplate": {"metadata": {"namespace": pool.site.namespace}, "spec": vm},
        }
        machine_name = f"{pool.full_name}-{digest(machine)}"
        talos = {"generateType": "none", "talosVersion": pool.schematic.version}
        config_name = hashed({**talos, "data": config}, f"{pool.full_name}-")
        talos_spec = {"template": {"spec": {**talos, "data": self.delivered_configs(pool, configs)[""]}}}
        bodies = [
            stamp.body(
                INFRASTRUCTURE,
                "KubevirtMachineTemplate",
                machine_name,
                annotations=class_mark,
                spec={"template": {"spec": machine}},
            ),
            stamp.body(TALOS_BOOTSTRAP, "TalosConfigTemplate", config_name, spec=talos_spec),
        ]
        templates = [
            stamp.retained("template", body, PROFILES[pool.cluster.profile].cluster_api) for body in bodies
        ]

        names: tuple[str, Text, str] = (machine_name, config_name, "talos")
        held = pin if pin and pin.fingerprint == fingerprint(pool, vm, config) else None
        if held:
            names = (held.machine_template, held.config_template, held.bootstrap)
        labels = {
            "kubernetes.io/arch": pool.backend.arch,
            **dig(config[0], "machine", "nodeLabels", default={}),
        }
        free = allocatable(pool.settings.kubelet, self.capacity(pool))
        hints = cluster_api.autoscaler_hints(pool, free, {**fill(labels), **pool.labels})
        workers = {**cluster_api.selector(pool), "cluster.x-k8s.io/role": "worker"}
        objects = [
            *([] if held else templates),
            *cluster_api.health_check(stamp, pool),
            cluster_api.machine_deployment(stamp, pool, *names, hints),
            *cozystack.workload_monitor(stamp, pool.full_name, "worker", workers, minReplicas=pool.bounds[0]),
        ]
        spec = {"vm": vm, **({"adoptedTemplates": list(names)} if held else {})}
        outputs = {"machineTemplate": names[0], "configTemplate": names[1]}
        return Machines(
            spec, objects, [] if held else volumes, outputs=outputs, judged=templates[:1] if held else ()
        )

    def autoscalers(self, pools: Sequence[tuple[VmPool, Configs]]) -> Sequence[Object]:
        if not any(pool.settings.autoscaling for pool, _ in pools):
            return ()
        site, cluster = pools[0][0].site, pools[0][0].cluster
        # Each stack scales its own pools, so a pool that joins needs no change to the cluster's stack.
        lease = "cluster-autoscaler" + ("" if site.stack == cluster.stack else f"-{digest(site.stack, 6)}")
        scope = f"namespace={site.namespace},clusterName={cluster.name},{STACK}={stack_label(site.stack)}"
        args = [
            "--cloud-provider=clusterapi",
            "--clusterapi-cloud-config-authoritative",
            f"--node-group-auto-discovery=clusterapi:{scope}",
        ]
        name = f"{cluster.name}-{lease}"
        stamp, env = Stamp(site, cluster.name), _autoscaler_env(site, cluster.kubernetes_version)
        return autoscaler(stamp, cluster, "autoscaler", name, lease, args, env=env, rules=AUTOSCALER_RULES)


BACKEND = Kubevirt()
