"""Whether an adopted cluster's schema and user are its own, among all of Kamaji's tenants."""

from collections.abc import Collection, Iterator

from talos_tenants.live.client import ApiError
from talos_tenants.live.deployed import Deployed
from talos_tenants.manifests import kamaji
from talos_tenants.plan.data_store import ADOPTED, chosen_identities, folded, older_default
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import Code, Problem
from talos_tenants.trees import TreePath
from talos_tenants.views.kamaji import TenantControlPlaneView

_COZYSTACK_PREFIX = "kubernetes-"


def _every_control_plane(deployed: Deployed) -> list[TenantControlPlaneView] | None:
    """None for an account that sees one namespace."""
    try:
        return [*map(TenantControlPlaneView, deployed.api.items((kamaji.API, "TenantControlPlane")))]
    except ApiError as error:
        if error.status != 403:
            raise
        return None


def _claimed(plan: StackPlan, *, is_deployed: bool) -> dict[str, TreePath]:
    record = plan.record
    claimed = {identity: path for path, identity in chosen_identities(plan)}
    if not (is_deployed or (record.data_store_schema and record.adopted_data_store_username)):
        claimed.setdefault(older_default(record.namespace, record.name), ADOPTED)
    return claimed


def _is_plainly_own(plan: StackPlan, identity: str) -> bool:
    """Only a namespace that ends in -kubernetes could have the default of a Cozystack cluster as well."""
    record = plan.record
    return record.name.startswith(_COZYSTACK_PREFIX) and identity == older_default(
        record.namespace, record.name
    )


def identity_problems(
    deployed: Deployed, plan: StackPlan, vouched_for: Collection[str] | None, way_out: str
) -> Iterator[Problem]:
    """`vouched_for` is None where no platform file could list any."""
    if plan.cluster is None or plan.cluster.settings.adopted is None:
        return
    record, everyone = plan.record, _every_control_plane(deployed)
    live, own = deployed.control_plane(record.name), deployed.tenant_control_plane(record.name)
    held = {name for view in (live, own) if view for name in view.data_store_identities}
    for identity, path in _claimed(plan, is_deployed=live is not None).items():
        others = [
            other
            for other in everyone or ()
            if (other.namespace, other.name) != (record.namespace, record.name)
            and folded(identity) in map(folded, other.data_store_identities)
        ]
        if live and identity in held:
            # Of two that run on one schema, the older owns it.
            since = (own or live).created
            others = [
                other for other in others if other.data_store == record.data_store and other.created < since
            ]
        elif identity in (vouched_for or ()):
            others = [other for other in others if other.data_store == record.data_store]
        elif everyone is None and vouched_for is not None and not _is_plainly_own(plan, identity):
            message = (
                f"no deployed control plane of yours has {identity}, and this account cannot see whose it is."
            )
            yield Problem(path, f"{message} {way_out}", Code.NOT_THE_OWNER)
        if others:
            message = (
                f"another control plane keeps its data as {identity}. "
                "Use what `tenantctl import` wrote for this cluster, or for a new cluster remove `adopted`."
            )
            yield Problem(path, message, Code.NOT_THE_OWNER)
