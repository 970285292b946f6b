"""Which of a tenant's stacks fit into its walls. One that overfilled them would fail the platform's `up`."""

import json
from collections.abc import Mapping

from talos_tenants.manifests.admission import LONGEST_EXPRESSION, literal
from talos_tenants.plan.stack_needs import StackNeeds

_LARGEST_OBJECT = 900_000
"""etcd takes 1.5 MiB, and JSON's escapes need some of that."""
_PER_RANGE = len(json.dumps({"ipBlock": {"cidr": ""}}))
_PER_IDENTITY = len('"", ')


def with_room(stacks: Mapping[str, StackNeeds]) -> dict[str, StackNeeds]:
    """First come, first served."""
    fitting, identities, size = {}, 0, 0
    for stack, needs in stacks.items():
        pins = [len(literal([pin])) for pin in needs.pins]
        own_identities = sum(len(i) + _PER_IDENTITY for i in (needs.identity, needs.default_identity) if i)
        own_size = sum(pins) + sum(len(cidr) + _PER_RANGE for cidr in needs.routed_ranges)
        longest = max([identities + own_identities, *pins])
        if longest <= LONGEST_EXPRESSION and size + own_size <= _LARGEST_OBJECT:
            fitting[stack] = needs
            identities, size = identities + own_identities, size + own_size
    return fitting
