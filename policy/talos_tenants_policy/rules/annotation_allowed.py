"""A load balancer's annotations instruct the management cluster's controllers only as far as granted."""

from collections.abc import Iterator

from talos_tenants.manifests.service_annotations import is_an_instruction
from talos_tenants.trees import Tree
from talos_tenants_policy.newer_grants import NewerGrant, Use
from talos_tenants_policy.shapes import service_annotations


def _in_object(body: Tree) -> Iterator[Use]:
    for key, value in service_annotations(body).items():
        if is_an_instruction(key, value):
            yield ("endpoint", "annotations", key), key


GRANT = NewerGrant(
    "loadBalancerAnnotations",
    "annotation",
    lambda grants: grants.load_balancer_annotations,
    in_object=_in_object,
)
RULE = GRANT.rule("annotation-allowed", __doc__)
