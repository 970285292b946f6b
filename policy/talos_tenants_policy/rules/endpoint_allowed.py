"""A host or address is within the tenant's grant, and no other stack has it."""

from collections.abc import Iterator

from talos_tenants.spec.problems import listing
from talos_tenants.trees import Path, Tree
from talos_tenants_policy.claims import Ledger, is_granted
from talos_tenants_policy.rule import Finding, Review, Rule
from talos_tenants_policy.shapes import public_names


def _refusal(review: Review, endpoint: str) -> str:
    allowed = listing([*review.grants.hosts, *review.grants.addresses])
    return f"{review.tenant} may not use {endpoint}. Allowed: {allowed}."


def on_object(review: Review, body: Tree) -> Iterator[Finding]:
    for path, endpoint in public_names(body):
        if not is_granted(review.grants, endpoint):
            yield path, _refusal(review, endpoint)


def _taken(review: Review, ledger: Ledger, path: Path, endpoint: str) -> Iterator[Finding]:
    if holders := ledger.holders(review.site.stack, endpoint):
        yield path, f"{endpoint} is also claimed by {listing(holders)}. Choose another within the grant."


def on_hand_written(review: Review, ledger: Ledger, body: Tree) -> Iterator[Finding]:
    for path, endpoint in public_names(body):
        yield from _taken(review, ledger, path, endpoint)


def on_fleet(review: Review, ledger: Ledger) -> Iterator[Finding]:
    claims = ledger.of(review.site.stack)
    for endpoint, path in claims.endpoints.items() if claims else ():
        if not is_granted(review.grants, endpoint):
            yield path, _refusal(review, endpoint)
        else:
            yield from _taken(review, ledger, path, endpoint)


RULE = Rule(
    "endpoint-allowed", __doc__, on_object=on_object, on_fleet=on_fleet, on_hand_written=on_hand_written
)
