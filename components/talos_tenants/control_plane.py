"""A tenant's Kamaji control plane, with the signer, its controllers and its add-ons."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import pulumi

from talos_tenants.encoding import unb64
from talos_tenants.engine.arguments import Settings, SiteArgs, parsed, secret_inputs, site_from
from talos_tenants.engine.kubernetes import Registrar
from talos_tenants.engine.sweeper import Sweeper
from talos_tenants.engine.values import Inputs, bind, when_known
from talos_tenants.engine.waiting import Running
from talos_tenants.manifests.control_plane import join_slots
from talos_tenants.manifests.objects import Stage
from talos_tenants.pki import BuiltPki, TalosPKI
from talos_tenants.plan.cluster import ClusterPlan, cluster_problems, plan_cluster, record_of
from talos_tenants.plan.stack_checks import name_problems
from talos_tenants.spec.cluster import ClusterSettings
from talos_tenants.spec.problems import Problem, Refused, blocking
from talos_tenants.talos import identity
from talos_tenants.yaml_text import load_all


class TenantControlPlaneArgs(TypedDict):
    site: SiteArgs
    """Where it runs."""
    pki: TalosPKI
    """Its identity, which also gives it its name."""
    settings: Settings
    """A stack file's `cluster`, without `name` and `pki`."""
    secrets: NotRequired[Inputs]
    """What `fromSecret` may name."""


@dataclass(frozen=True)
class PlannedControlPlane:
    plan: ClusterPlan
    pki: BuiltPki
    secrets: Inputs


@dataclass(frozen=True)
class BuiltControlPlane:
    plan: ClusterPlan
    inputs: Inputs
    join: Inputs
    """Only what a worker may know."""
    last: list[pulumi.Input[pulumi.Resource]]
    """What pools wait for, so that they are upgraded after it and deleted before it."""


class TenantControlPlane(pulumi.ComponentResource):
    cluster_name: pulumi.Output[str]
    endpoint: pulumi.Output[str]
    kubeconfig: pulumi.Output[str]
    """The administrator's. A secret."""
    oidc_kubeconfig: pulumi.Output[str | None]

    def __init__(
        self,
        name: str,
        args: TenantControlPlaneArgs | PlannedControlPlane,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("talos-tenants:index:TenantControlPlane", name, None, opts)
        self._own_name = name
        if isinstance(args, PlannedControlPlane):
            self.built = when_known(None, lambda _: self._build(args))
        else:
            known = [dict(args["site"]), dict(args["settings"]), args["pki"].built]
            self.built = when_known(known, lambda values: self._build(_planned(args.get("secrets"), *values)))

        def output(key: str) -> pulumi.Output[Any]:
            return self.built.apply(lambda built: bind(built.plan.outputs.get(key), built.inputs))

        self.cluster_name = self.built.apply(lambda built: built.plan.record.name)
        self.kubeconfig, self.oidc_kubeconfig = output("kubeconfig"), output("oidcKubeconfig")
        self.endpoint = pulumi.Output.unsecret(
            self.kubeconfig.apply(lambda text: str(_cluster_entry(text)["server"]))
        )
        self.register_outputs({"endpoint": self.endpoint})

    def _build(self, planned: PlannedControlPlane) -> BuiltControlPlane:
        plan, record = planned.plan, planned.plan.record
        registrar = Registrar(self, self._own_name, protect=record.protected)
        inputs = {**planned.secrets, **planned.pki.inputs(plan.signer_names)}
        context = plan.site.context
        running = Running(plan, context, self) if context else None
        (cluster,) = registrar.stage(plan.objects, Stage.ROOT, inputs)
        registrar.stage(plan.objects, Stage.INPUTS, inputs)
        (kamaji,) = registrar.stage(plan.objects, Stage.MAIN, inputs)

        # Through the id, so that a first preview reads nothing. The kubeconfig is read for the CA's
        # certificate, because the CA's own Secret would bring its key into the state.
        ready: pulumi.Output[Any] = kamaji.id.apply(running.id_when_running) if running else kamaji.id
        admin = registrar.read("kubeconfig", "Secret", ready.apply(lambda id_: f"{id_}-admin-kubeconfig"))
        service = registrar.read("service", "Service", ready)
        registrar.then([kamaji, admin, service])
        kubeconfig = admin.data.apply(lambda data: unb64(data["admin.conf"]))
        inputs |= {
            identity.ADMIN_KUBECONFIG.name: kubeconfig,
            identity.KUBERNETES_CA.name: kubeconfig.apply(
                lambda text: unb64(_cluster_entry(text)["certificate-authority-data"])
            ),
            identity.SERVICE_ADDRESS.name: service.spec["clusterIP"],
            identity.CLUSTER_UID.name: cluster.id.apply(lambda _: cluster.metadata["uid"]),
        }
        if context:
            opts = registrar.options(protect=record.protected)
            registrar.then(
                [Sweeper(f"{self._own_name}-sweeper", context, record.namespace, record.name, opts)]
            )
        registrar.stage(plan.objects, Stage.DEPENDENTS, inputs)
        join = {slot.name: inputs[slot.name] for slot in join_slots(record)}
        self.planned = BuiltControlPlane(plan, inputs, join, registrar.after)
        return self.planned


def _cluster_entry(kubeconfig: str) -> dict[str, Any]:
    return dict(load_all(kubeconfig)[0]["clusters"][0]["cluster"])


def _planned(
    secrets: Inputs | None, site_args: Settings, written: Settings, pki: BuiltPki
) -> PlannedControlPlane:
    site, settings = site_from(site_args), parsed(ClusterSettings, written, "cluster")
    problems = [
        Problem(("cluster", key), "comes from the TalosPKI. Set it there.")
        for key in ("name", "pki")
        if key in written
    ]
    if pki.pki.namespace != site.namespace:
        problems.append(Problem(("site", "namespace"), "differs from the TalosPKI's. Give both the same."))
    settings = settings.model_copy(update={"name": pki.pki.cluster, "pki": pki.pki.settings})
    plan = plan_cluster(site, settings, record_of(site, settings))
    problems += cluster_problems(site, settings, plan.record)
    if problems := blocking(problems) or list(name_problems([(("cluster",), item) for item in plan.objects])):
        raise Refused(problems)
    return PlannedControlPlane(plan, pki, secret_inputs(secrets))
