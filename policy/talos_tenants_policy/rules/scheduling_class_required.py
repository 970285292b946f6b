"""When a tenant has a list of classes, every control plane and VM is in one."""

from collections.abc import Iterator

from talos_tenants.spec.problems import listing
from talos_tenants.trees import Tree
from talos_tenants_policy.rule import Finding, Review, Rule
from talos_tenants_policy.shapes import classes_of, placed


def on_object(review: Review, body: Tree) -> Iterator[Finding]:
    allowed = review.grants.scheduling.allowed
    for path, named, placement in placed(body):
        if allowed and not classes_of(review.site, named, placement):
            yield (
                path,
                f"a {body['kind']} of {review.tenant} needs a scheduling class. Allowed: {listing(allowed)}.",
            )


RULE = Rule("scheduling-class-required", __doc__, on_object=on_object)
