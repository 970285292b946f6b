"""What `up` would refuse in going from one revision of a stack to another."""

from collections.abc import Iterator

from talos_tenants.plan import changes
from talos_tenants.spec.problems import Code, Problem, listing
from talos_tenants_cli.review.base import Base
from talos_tenants_cli.review.pauses import running_in
from talos_tenants_cli.review.revision import Revision
from talos_tenants_cli.review.secrets import seed_changes


def illegal_changes(old: Revision, new: Revision) -> Iterator[Problem]:
    """Of what both have. Pools and clusters that come or go are judged among their stack's siblings."""
    before, after = old.plan, new.plan
    staying = [pool.record for name, pool in before.pools.items() if name in after.pools]
    for record in staying:
        yield from changes.pool_changes(record, after.pools[record.name].record)
    if before.cluster and after.cluster:
        # Pools keep their old version while the control plane upgrades.
        yield from changes.cluster_changes(before.record, after.record, staying)
        yield from seed_changes(old, new)
    elif not before.cluster and (
        (before.record.namespace, before.record.name) != (after.record.namespace, after.record.name)
    ):
        yield changes.other_cluster(before.record.name, after.record.name)


def paused_rotation_problems(base: Base, stacks: list[Revision]) -> Iterator[Problem]:
    """For a step that needs the last one on every node. `stacks` are the base's that have the cluster."""
    behind = []
    for revision in stacks:
        for name, pool in revision.plan.pools.items():
            if pool.pool.settings.paused:
                running = running_in(base, revision, name).revision
                if running and running.plan.pools[name].record.identity != pool.record.identity:
                    behind.append(f"{name} (stack {revision.stack})")
    if behind:
        message = f"a pause has kept the last step from {listing(behind)}. End it, and apply that first."
        yield Problem(("cluster", "pki"), message, Code.ILLEGAL_CHANGE)
