"""One tenant stack: a cluster with its pools, or pools that join another stack's cluster."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pulumi

from talos_tenants.control_plane import PlannedControlPlane, TenantControlPlane
from talos_tenants.engine import cloud, kubernetes
from talos_tenants.engine.kubernetes import Registrar
from talos_tenants.engine.values import Inputs, reported
from talos_tenants.image import TalosImage, register_schematics
from talos_tenants.live import pool_removal, preflight
from talos_tenants.live.client import SECRET, Api, secret_data
from talos_tenants.live.deployed import Deployed
from talos_tenants.node_pool import NodePool, PlannedPool
from talos_tenants.pki import PlannedPki, TalosPKI
from talos_tenants.plan.cluster import ClusterPlan
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack import StackPlan, plan_stack
from talos_tenants.records import ClusterRecord
from talos_tenants.spec.problems import Problem, Refused
from talos_tenants.spec.references import missing_secrets
from talos_tenants.spec.stack import StackConfig
from talos_tenants.talos import identity
from talos_tenants.talos.secrets import check_seed, derive_identity
from talos_tenants.trees import dig


def _seed_problems(config: StackConfig, secrets: dict[str, str]) -> Iterator[Problem]:
    pki = dig(config.settings, "cluster", "pki")
    needed = {
        "seed": "cluster" in config.settings and dig(pki, "source", default="seed") == "seed",
        "nextSeed": dig(pki, "rotation", "of") == "seed",
    }
    for key in filter(needed.__getitem__, needed):
        try:
            check_seed(key, secrets.get(key))
        except Refused as refused:
            yield from refused.problems


class _Survey:
    """All that is planned, read and judged before the first resource is registered."""

    def __init__(self, fleet: Fleet, stack: str, config: StackConfig, secrets: dict[str, str]) -> None:
        self.site = fleet.site(stack)
        self.context = fleet.platform.context_of(self.site.management_name)
        self.joined: dict[str, str] = {}
        problems = [*missing_secrets(config.settings, secrets), *_seed_problems(config, secrets)]
        try:
            self.plan = plan_stack(self.site, config, self._parent)
        except Refused as refused:
            raise Refused([*refused.problems, *problems]) from None
        if problems := [*problems, *cloud.missing_sdks(self.plan.pools.values())]:
            raise Refused(problems)
        deployed = self.deployed = self._connect()
        problems = preflight.live_problems(deployed, self.plan)
        self.pki = None
        try:
            self.pki = self.plan.cluster and self._pki(
                deployed, self.plan.cluster, secrets, verify=not problems
            )
        except Refused as refused:
            problems += refused.problems
        if problems:
            raise Refused(problems)

    def _connect(self) -> Deployed:
        deployed = Deployed(Api.connect(self.context), self.site)
        preflight.check_namespace(deployed)
        return deployed

    def _parent(self, cluster: str) -> ClusterRecord:
        deployed = self._connect()
        record, self.joined = deployed.join_record(cluster)
        # For an autoscaler that runs beside the platform's cloud credentials.
        admin = secret_data(deployed.get(SECRET, f"{cluster}-admin-kubeconfig") or {})
        self.joined[identity.ADMIN_KUBECONFIG.name] = admin.get("admin.conf", "")
        return record

    def _pki(
        self, deployed: Deployed, cluster: ClusterPlan, secrets: dict[str, str], *, verify: bool
    ) -> PlannedPki:
        settings, name, next_seed = cluster.settings.pki, cluster.record.name, secrets.get("nextSeed")
        check = partial(preflight.check_identity, deployed.get("Cluster", name))
        source = deployed.existing_secrets(name) if settings.source == "existing" else secrets.get("seed", "")
        if settings.source != "generated":
            values = derive_identity(settings, self.site.namespace, name, (), source, next_seed)
            if verify:
                check(values[identity.CA_BUNDLE.name])
        return PlannedPki(
            self.site.namespace, name, settings, source, next_seed, cluster.record.protected, check
        )


def _guard_removed_pools(survey: _Survey, last: list[pulumi.Resource]) -> None:
    """At the end of the run, which is just before Pulumi deletes, so that no new Machine is missed."""

    def guard(_: object) -> None:
        with reported():
            for pool in pool_removal.prepare_removals(survey.deployed, survey.plan):
                pulumi.log.info(
                    f"the pool {pool} is drained before it goes. "
                    "If that takes long, `tenantctl status` names the pods that hold it up."
                )

    pulumi.Output.all(*(resource.urn for resource in last)).apply(guard)


class Tenant(pulumi.ComponentResource):
    outputs: dict[str, pulumi.Input[Any]]
    """The stack's outputs."""

    def __init__(
        self,
        name: str,
        fleet: Fleet,
        config: StackConfig,
        secrets: dict[str, str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`secrets` holds the values of `config.secrets`, under the same keys."""
        stack = pulumi.get_stack()
        with reported():
            try:
                survey = _Survey(fleet, stack, config, secrets)
            except Refused as refused:
                raise Refused(fleet.locate(stack, refused.problems)) from None
        # Policy plans from these inputs, so a mandatory rule stops the run before any child exists.
        judged = {"settings": json.dumps(config.settings, sort_keys=True), "foreign": list(config.foreign)}
        super().__init__("talos-tenants:index:Tenant", name, judged, opts)

        plan, own = survey.plan, pulumi.ResourceOptions(parent=self)
        provider = kubernetes.provider(name, survey.context, plan.site.management_name, own)
        self._children = pulumi.ResourceOptions(parent=self, providers=[provider])
        self._own_name, self._provider_of_children = name, provider
        self.outputs = {
            "clusterName": plan.record.name,
            "namespace": plan.record.namespace,
            "endpoint": plan.record.url,
        }
        named = {key: value for key, value in secrets.items() if key.startswith("secrets.")}
        inputs: dict[str, pulumi.Input[str]] = {
            key: pulumi.Output.secret(value) for key, value in (named | survey.joined).items()
        }
        after: list[pulumi.Input[pulumi.Resource]] = []
        if plan.cluster and survey.pki:
            inputs, after = self._control_plane(plan.cluster, survey, inputs)
        last = self._pools(plan, inputs, after)
        if not pulumi.runtime.is_dry_run():
            _guard_removed_pools(survey, [self, *last])
        self.register_outputs({})

    def _control_plane(
        self, cluster: ClusterPlan, survey: _Survey, secrets: Inputs
    ) -> tuple[dict[str, pulumi.Input[str]], list[pulumi.Input[pulumi.Resource]]]:
        assert survey.pki
        pki = TalosPKI(f"{self._own_name}-pki", survey.pki, self._children)
        planned = PlannedControlPlane(cluster, pki.planned, secrets)
        plane = TenantControlPlane(f"{self._own_name}-control-plane", planned, self._children)
        self.outputs |= {
            "endpoint": plane.endpoint,
            "kubeconfig": plane.kubeconfig,
            "talosconfigs": pki.talosconfigs,
            "certificateExpiry": pki.certificate_expiry,
            **({"oidcKubeconfig": plane.oidc_kubeconfig} if cluster.settings.oidc else {}),
        }
        return dict(plane.planned.inputs), plane.planned.last

    def _pools(
        self,
        plan: StackPlan,
        inputs: dict[str, pulumi.Input[str]],
        after: list[pulumi.Input[pulumi.Resource]],
    ) -> list[pulumi.Resource]:
        name = self._own_name
        with reported():
            register_schematics(pool.pool.schematic for pool in plan.pools.values() if not pool.pin)
        images = {
            volume.key: TalosImage(
                f"{name}-image-{volume.key}", replace(volume, key="volume"), inputs, after, self._children
            )
            for volume in plan.images
        }
        pools = {}
        for key, pool in plan.pools.items():
            disks = [resource for volume in pool.machines.images for resource in images[volume.key].resources]
            pools[key] = NodePool(
                f"{name}-pool-{key}", PlannedPool(pool, inputs, [*after, *disks]), self._children
            )

        registrar = Registrar(
            self, name, after, protect=plan.record.protected, provider=self._provider_of_children
        )
        registrar.then([resource for pool in pools.values() for resource in pool.resources])
        registrar.all(plan.autoscalers, inputs)
        if plan.cluster:
            registrar.all([plan.cluster.latch], inputs)
        self.outputs["pools"] = {key: pool.summary for key, pool in pools.items()}
        by_hand = {
            key: pool.machine_configs
            for key, pool in pools.items()
            if plan.pools[key].backend.replacement == "by-hand"
        }
        if by_hand:
            self.outputs["machineConfigs"] = pulumi.Output.secret(by_hand)
        return registrar.resources
