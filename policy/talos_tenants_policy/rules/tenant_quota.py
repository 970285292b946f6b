"""All of a tenant's stacks together stay within its quota, with pools at maximum plus surge."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from talos_tenants.spec.units import format_amount
from talos_tenants_policy.ledger import Ledger
from talos_tenants_policy.rule import Rule, RuleContext, Violation


def on_fleet(context: RuleContext, ledger: Ledger) -> Iterator[Violation]:
    limits = context.grants.quota.model_dump(exclude_none=True)
    total = ledger.total(context.tenant) if limits else Counter[str]()
    own = ledger.of(context.site.stack)
    for key, limit in limits.items():
        if total[key] > limit:
            show = partial(format_amount, key)
            share = own.usage[key] if own else 0
            yield (
                ("cluster",) if key == "clusters" else ("nodePools",),
                f"{context.tenant} would use {show(total[key])} of {key}, {show(share)} in this "
                "stack, and is allowed "
                f"{show(limit)}. Pools count at their maximum plus surge. Free {show(total[key] - limit)}.",
            )


RULE = Rule("tenant-quota", __doc__, on_fleet=on_fleet)
