"""All of a tenant's stacks together stay within its quota, with pools at maximum plus surge."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from talos_tenants.spec.units import format_amount
from talos_tenants_policy.claims import Ledger
from talos_tenants_policy.rule import Finding, Review, Rule


def on_fleet(review: Review, ledger: Ledger) -> Iterator[Finding]:
    limits = review.grants.quota.model_dump(exclude_none=True)
    total = ledger.total(review.tenant) if limits else Counter[str]()
    own = ledger.of(review.site.stack)
    for key, limit in limits.items():
        if total[key] > limit:
            show = partial(format_amount, key)
            share = own.usage[key] if own else 0
            yield (
                ("cluster",) if key == "clusters" else ("nodePools",),
                f"{review.tenant} would use {show(total[key])} of {key}, {show(share)} in this "
                "stack, and is allowed "
                f"{show(limit)}. Pools count at their maximum plus surge. Free {show(total[key] - limit)}.",
            )


RULE = Rule("tenant-quota", __doc__, on_fleet=on_fleet)
