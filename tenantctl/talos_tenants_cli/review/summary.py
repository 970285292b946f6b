"""The words that the text and Markdown reports share."""

from talos_tenants.spec.problems import Code
from talos_tenants_cli.options import counted
from talos_tenants_cli.review.compare import FleetChange
from talos_tenants_cli.review.pools import PoolChange, span


def nodes_of(pools: list[PoolChange]) -> str:
    return span((sum(pool.nodes[0] for pool in pools), sum(pool.nodes[1] for pool in pools)))


def verdict(review: FleetChange) -> str:
    if review.is_refused:
        refused = [stack for stack in review.stacks if stack.refusals]
        return (
            f"Refused: {counted(sum(len(s.refusals) for s in refused), 'problem')} in "
            f"{counted(len(refused), 'stack')}"
        )
    if any(problem.code is Code.UNKNOWN_BASE for stack in review.stacks for problem in stack.problems):
        return "Allowed, but not every stack could be compared"
    pools = [pool for stack in review.stacks for pool in stack.pools]
    effects = []
    for action, verb in (("delete", "deletes"), ("roll", "replaces")):
        if touched := [pool for pool in pools if pool.action == action]:
            nodes = nodes_of(touched)
            effects.append(
                f"{verb} {nodes} node{'' if nodes == '1' else 's'} in {counted(len(touched), 'pool')}"
            )
    if effects:
        return f"Allowed: {', and '.join(effects)}"
    return (
        "Allowed: no node is replaced"
        if any(s.action != "none" for s in review.stacks)
        else "Nothing deployed changes"
    )


def losses(review: FleetChange) -> list[tuple[str, str]]:
    """What is lost, each with its stack and pool."""
    return [
        (f"{stack.name}/{pool.name}", loss)
        for stack in review.stacks
        for pool in stack.pools
        for loss in pool.losses
    ]
