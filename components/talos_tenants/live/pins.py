"""Whether pinned templates are really their pool's, and hold no more than policy was shown."""

from collections.abc import Iterator

from talos_tenants.live.deployed import Deployed
from talos_tenants.manifests.objects import CLUSTER, POOL
from talos_tenants.plan.pool import PoolPlan
from talos_tenants.spec.problems import Code, Problem
from talos_tenants.views.objects import ObjectView

_WAY_OUT = "Remove the pin, which rolls the pool."


def _is_of_pool(template: ObjectView, planned: PoolPlan) -> bool:
    pool, labels = planned.pool, template.labels
    if POOL in labels:
        return (labels.get(CLUSTER), labels[POOL]) == (pool.cluster.name, pool.name)
    return template.name == pool.full_name or template.name.rpartition("-")[0] == pool.full_name


def pin_problems(deployed: Deployed, planned: PoolPlan) -> Iterator[Problem]:
    pool, judged = planned.pool, {item.kind: item.body for item in planned.machines.judged}
    for kind, name in planned.machines.pinned_objects:
        what, live = f"the {kind[1]} {name}", deployed.get(kind, name)
        if live is None:
            yield pool.problem("pin", f"{what} is gone. {_WAY_OUT}")
        elif not _is_of_pool(ObjectView(live), planned):
            yield pool.problem("pin", f"{what} is not this pool's. {_WAY_OUT}", Code.NOT_THE_OWNER)
        elif kind[1] in judged and (
            more := [*planned.backend.template_excess(pool.site, judged[kind[1]], live)]
        ):
            message = f"{what} has {', '.join(more)}, which the pool's settings do not. {_WAY_OUT}"
            yield pool.problem("pin", message, Code.NOT_THE_OWNER)
