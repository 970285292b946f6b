"""One pool of Talos workers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired, TypedDict

import pulumi

from talos_tenants.control_plane import BuiltControlPlane, TenantControlPlane
from talos_tenants.engine import cloud
from talos_tenants.engine.arguments import Settings, parsed, secret_inputs
from talos_tenants.engine.kubernetes import Registrar
from talos_tenants.engine.values import Inputs, bind, when_known
from talos_tenants.image import TalosImage, register_schematics
from talos_tenants.manifests.objects import Object
from talos_tenants.plan.cluster import cluster_talos
from talos_tenants.plan.pool import PoolPlan, plan_pool, resolve_pool
from talos_tenants.plan.stack import plan_autoscalers
from talos_tenants.plan.stack_checks import name_problems
from talos_tenants.spec.problems import Refused
from talos_tenants.spec.stack import StackSettings


class NodePoolArgs(TypedDict):
    control_plane: TenantControlPlane
    """The cluster that the pool joins."""
    settings: Settings
    """An entry of a stack file's `nodePools`."""
    pool_name: NotRequired[str]
    """The component's name when omitted."""
    locations: NotRequired[Settings]
    """A stack file's `locations`."""
    secrets: NotRequired[Inputs]
    """What `fromSecret` may name."""


@dataclass(frozen=True)
class PlannedPool:
    plan: PoolPlan
    inputs: Inputs
    after: Sequence[pulumi.Input[pulumi.Resource]]
    autoscalers: Sequence[Object] = ()


class NodePool(pulumi.ComponentResource):
    summary: pulumi.Output[dict[str, Any]]
    """The backend, the versions, the counts, and what the backend adds."""
    machine_configs: pulumi.Output[dict[str, str]]
    """By host, for a backend whose configs are applied by hand. A secret."""

    def __init__(
        self, name: str, args: NodePoolArgs | PlannedPool, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("talos-tenants:index:NodePool", name, None, opts)
        self._own_name = name
        self.resources: list[pulumi.Resource] = []
        if isinstance(args, PlannedPool):
            built = when_known(None, lambda _: self._build(args))
        else:
            written = {
                "nodePools": {args.get("pool_name", name): dict(args["settings"])},
                "locations": dict(args.get("locations", {})),
            }
            known = [written, args["control_plane"].built]
            built = when_known(known, lambda values: self._build(self._planned(args.get("secrets"), *values)))
        self.summary = built.apply(lambda outputs: pulumi.Output.from_input(outputs[0]))
        self.machine_configs = pulumi.Output.secret(
            built.apply(lambda outputs: pulumi.Output.from_input(outputs[1]))
        )
        self.register_outputs({})

    def _build(self, planned: PlannedPool) -> tuple[Any, Any]:
        plan, record, inputs = planned.plan, planned.plan.record, planned.inputs
        registrar = Registrar(
            self, self._own_name, planned.after, handed_over=bool(plan.pool.settings.moved_to)
        )
        registrar.all(plan.objects, inputs)
        cloud.register(registrar, plan.machines.cloud, inputs)
        self.resources = registrar.all(planned.autoscalers, inputs)
        summary = {
            "backend": record.backend,
            "kubernetesVersion": record.kubernetes_version,
            "talosVersion": record.talos_version,
            "minNodes": record.min_nodes,
            "maxNodes": record.max_nodes,
            **plan.machines.outputs,
        }
        by_hand = plan.backend.replacement == "by-hand"
        configs = dict(plan.backend.delivered_configs(plan.pool, plan.configs)) if by_hand else {}
        return bind(summary, inputs), bind(configs, inputs)

    def _planned(self, secrets: Inputs | None, written: Settings, parent: BuiltControlPlane) -> PlannedPool:
        settings, cluster = parsed(StackSettings, written), parent.plan
        ((name, wanted),) = settings.node_pools.items()
        # With no stack to gather the pools, each has its own autoscaler, scoped as a joining stack's is.
        site = replace(cluster.site, stack=f"{cluster.site.stack}.{name}")
        talos = cluster_talos(site, cluster.settings)
        plan = plan_pool(resolve_pool(name, wanted, site, cluster.record, talos, settings.locations))
        autoscalers = plan_autoscalers([plan])
        placed = [(plan.pool.path, item) for item in (*plan.objects, *autoscalers)]
        if problems := [*name_problems(placed), *cloud.missing_sdks([plan])]:
            raise Refused(problems)
        register_schematics([plan.pool.schematic])
        inputs, opts = {**parent.join, **secret_inputs(secrets)}, pulumi.ResourceOptions(parent=self)
        images = [
            TalosImage(f"{self._own_name}-image", volume, inputs, parent.last, opts)
            for volume in plan.machines.images
        ]
        return PlannedPool(
            plan, inputs, [*parent.last, *(r for image in images for r in image.resources)], autoscalers
        )
