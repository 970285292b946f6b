"""The base of every backend whose machines Cluster API makes and rolls."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar, TypeVar

from talos_tenants.backends.cluster_api import objects, templates
from talos_tenants.backends.cluster_api.autoscaler import autoscaler_rules, stack_autoscaler
from talos_tenants.backends.cluster_api.objects import TemplateNames
from talos_tenants.backends.cluster_api.templates import ADOPTED_TEMPLATES, BOOTSTRAP_KINDS, MACHINE
from talos_tenants.backends.contract import Backend
from talos_tenants.backends.health import machine_deployment_health
from talos_tenants.backends.machines import Machines
from talos_tenants.backends.node_inputs import NodeInputs
from talos_tenants.backends.pool import WHOLE_POOL, Configs, Pool
from talos_tenants.backends.registry import backend_of
from talos_tenants.deferred import Computed, DeferredText, fill
from talos_tenants.manifests.objects import CAPI_DEPLOYMENT, CLUSTER, Object
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.records import PoolRecord
from talos_tenants.spec.backend import BackendSettings
from talos_tenants.spec.site import Site
from talos_tenants.talos.reservations import left_for_pods
from talos_tenants.trees import Tree, TreePath, dig
from talos_tenants.views.cluster_api import MachineGroupView
from talos_tenants.views.objects import Kind, NamespaceReader, ObjectView
from talos_tenants.views.reports import PartHealth
from talos_tenants.yaml_text import dump_all

S = TypeVar("S", bound=BackendSettings)


@dataclass(frozen=True)
class Machine:
    """One of a pool's machines, as its provider is told of it."""

    spec: Tree
    """It names the template, so every default in it is frozen."""
    system_disk: int
    arch: str = "amd64"
    gpu_resource: str | None = None
    """The name under which pods ask for its GPUs."""
    annotations: dict[str, str] = field(default_factory=dict)
    """For the template."""
    images: Sequence[Object] = ()


class ClusterApiBackend(Backend[S]):
    replacement = "rolling"
    external = False
    template_kind: ClassVar[Kind]
    machine_kind: ClassVar[Kind]
    """The infrastructure provider's two kinds."""

    @abstractmethod
    def machine(self, pool: Pool[S]) -> Machine: ...

    def template_spec(self, pool: Pool[S], machine: Tree) -> Tree:
        """What stands around `Machine.spec` in the template. It may add only what a pool cannot change."""
        return machine

    def instance_type(self, pool: Pool[S]) -> str | None:
        return getattr(pool.backend, "instance_type", None)

    def delivered_configs(self, pool: Pool[S], configs: Configs) -> Mapping[str, DeferredText]:
        return {WHOLE_POOL: Computed(configs[WHOLE_POOL], dump_all)}

    def machines(self, pool: Pool[S], configs: Configs) -> Machines:
        machine, pin = self.machine(pool), pool.settings.pin
        inputs = NodeInputs.of(pool, {MACHINE: machine.spec}, configs)
        machine_template, config_template = self._templates(pool, inputs, machine.annotations)
        if pin is None or pin.fingerprint != templates.fingerprint(inputs):
            names = TemplateNames(str(machine_template.name), config_template.name)
            return Machines(
                inputs.machine,
                [machine_template, config_template, *self._group(pool, machine, configs, names)],
                machine.images,
                outputs={"machineTemplate": names.machine, "configTemplate": names.config},
            )
        names = TemplateNames(pin.machine_template, pin.config_template, pin.bootstrap)
        return Machines(
            {**inputs.machine, ADOPTED_TEMPLATES: [names.machine, names.config, names.bootstrap]},
            self._group(pool, machine, configs, names),
            outputs={"machineTemplate": names.machine, "configTemplate": names.config},
            judged=[machine_template],
            pin=pin,
            pinned_objects=[
                (self.template_kind, pin.machine_template),
                (BOOTSTRAP_KINDS[pin.bootstrap], pin.config_template),
            ],
        )

    def _templates(self, pool: Pool[S], inputs: NodeInputs, annotations: dict[str, str]) -> list[Object]:
        spec = self.template_spec(pool, inputs.machine[MACHINE])
        bodies = [
            templates.machine_template(pool, self.template_kind, spec, annotations),
            templates.config_template(pool, inputs, self.delivered_configs(pool, inputs.configs)[WHOLE_POOL]),
        ]
        return [
            pool.object_maker().retained("template", body, profile_of(pool.site).cluster_api)
            for body in bodies
        ]

    def _group(self, pool: Pool[S], machine: Machine, configs: Configs, names: TemplateNames) -> list[Object]:
        configured = fill(dig(configs[WHOLE_POOL][0], "machine", "nodeLabels", default={}))
        labels = {"kubernetes.io/arch": machine.arch, **configured, **pool.labels}
        kubelet = dig(configs[WHOLE_POOL][0], "machine", "kubelet", "extraConfig", default={})
        free = replace(left_for_pods(kubelet, self.capacity(pool)), disk=machine.system_disk)
        taints = fill([taint for taint in kubelet.get("registerWithTaints", ()) if taint])
        hints = objects.autoscaler_hints(pool, free, machine.gpu_resource, labels, taints)
        workers = {**objects.selector(pool), "cluster.x-k8s.io/role": "worker"}
        return [
            *objects.health_check(pool),
            objects.machine_deployment(pool, self.template_kind, names, hints),
            *profile_of(pool.site).workload_monitor(
                pool.object_maker(), pool.full_name, "worker", workers, minReplicas=pool.bounds[0]
            ),
        ]

    @property
    def autoscaler_group(self) -> str:
        return "cluster-api"

    def autoscalers(self, pools: Sequence[tuple[Pool[Any], Configs]]) -> Sequence[Object]:
        if not any(pool.settings.autoscaling for pool, _ in pools):
            return ()
        backends = [backend_of(pool.backend.type) for pool, _ in pools]
        kinds = {backend.template_kind for backend in backends if isinstance(backend, ClusterApiBackend)}
        first, _ = pools[0]
        return stack_autoscaler(first.site, first.cluster, sorted(kinds))

    def template_share(self, site: Site, template: Tree) -> dict[str, int]:
        """As `machine_share`, from a live machine template."""
        return {"nodes": 1}

    def deployed_machine_share(self, namespace: NamespaceReader, record: PoolRecord) -> dict[str, int]:
        name = f"{record.cluster}-{record.name}"
        every_set = map(MachineGroupView, namespace.items("MachineSet"))
        sets = sorted(
            (s for s in every_set if s.labels.get(CAPI_DEPLOYMENT) == name), key=lambda s: s.created
        )
        deployments = map(MachineGroupView, namespace.items("MachineDeployment"))
        # A paused deployment scales the sets that have machines, or else its newest.
        groups = [*(d for d in deployments if d.name == name), *([s for s in sets if s.wanted] or sets[-1:])]
        used = {template for group in groups for template in group.templates}
        largest = Counter(nodes=1)
        for template in namespace.items(self.template_kind):
            if (self.template_kind[1], ObjectView(template).name) in used:
                largest |= Counter(self.template_share(namespace.site, template))
        return largest

    def machine_change(self, path: TreePath, new: Any) -> str | None:
        if path[0] != ADOPTED_TEMPLATES:
            return None
        return "the adopted templates no longer hold" if new is None else "other adopted templates"

    def written_kinds(self) -> Sequence[Kind]:
        return [self.template_kind]

    def watched_kinds(self) -> Sequence[Kind]:
        return [self.machine_kind]

    def delegated_rules(self) -> Sequence[Tree]:
        return autoscaler_rules([self.template_kind])

    def health(self, namespace: NamespaceReader, record: PoolRecord) -> PartHealth:
        return machine_deployment_health(namespace, record, [self.machine_kind])

    def unused_objects(
        self, namespace: NamespaceReader, cluster: str, made_before: datetime
    ) -> list[ObjectView]:
        # Candidates before their users, so that one which comes into use meanwhile is seen to be used.
        candidates = [
            ObjectView(item)
            for kind in (self.template_kind, *BOOTSTRAP_KINDS.values())
            for item in namespace.items(kind, f"{CLUSTER}={cluster}")
        ]
        used: set[tuple[str, str]] = set()
        for item in (*namespace.items("MachineDeployment"), *namespace.items("MachineSet")):
            used |= MachineGroupView(item).templates
        return [
            item for item in candidates if (item.kind, item.name) not in used and item.created <= made_before
        ]
