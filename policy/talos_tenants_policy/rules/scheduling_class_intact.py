"""Selector, affinity, tolerations and spread are exactly those of the class."""

from collections.abc import Iterator

from talos_tenants.spec.problems import listing
from talos_tenants.trees import Tree
from talos_tenants_policy.rule import Finding, Review, Rule
from talos_tenants_policy.shapes import classes_of, fits, placed


def on_object(review: Review, body: Tree) -> Iterator[Finding]:
    site, allowed = review.site, listing(review.grants.scheduling.allowed)
    for path, named, placement in placed(body):
        if named and not (named in site.classes and fits(site, named, placement)):
            yield (
                path,
                f"its placement differs from the class {named}. Take it unchanged from one of: {allowed}.",
            )
        elif placement and not classes_of(site, named, placement):
            yield path, f"its placement is that of no class. Take it unchanged from one of: {allowed}."


RULE = Rule("scheduling-class-intact", __doc__, on_object=on_object)
