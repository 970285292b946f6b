"""Stops a run whose stack file holds another tenant's ciphertext, with or without the policy pack."""

import pulumi

from talos_tenants.live.client import Api
from talos_tenants.live.deployed import Deployed, annotation, recorded
from talos_tenants.live.preflight import clusters_of_stack
from talos_tenants.manifests.objects import CA_KEYS
from talos_tenants.origins.copies import Copies, Copy
from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.problems import Refused, blocking
from talos_tenants.trees import dig


def _is_held_to_its_seed(fleet: Fleet, stack: str) -> bool:
    """Whether it has a deployed cluster, whose identity the survey will compare with `seed` alone."""
    settings = fleet.config(stack).settings
    pki = dig(settings, "cluster", "pki")
    if "cluster" not in settings or dig(pki, "source", default="seed") != "seed" or dig(pki, "rotation"):
        return False
    site = fleet.site(stack)
    deployed = Deployed(Api.connect(fleet.platform.context_of(site.management_name)), site)
    name = dig(settings, "cluster", "name", default=stack)
    return any(
        (record := recorded(cluster)) and record.name == name and annotation(cluster, CA_KEYS)
        for cluster in clusters_of_stack(deployed)
    )


def _unsettled(fleet: Fleet, stack: str, copies: list[Copy]) -> list[Copy]:
    """A stack that has copied this one's seed is the copier of all that the two have in common."""
    seed = next((copy for copy in copies if copy.path == ("seed",) and not copy.is_certain), None)
    if seed and _is_held_to_its_seed(fleet, stack):
        return [copy for copy in copies if copy.is_certain or not copy.rivals <= seed.rivals]
    return copies


def refuse_copies(fleet: Fleet, stack: str) -> None:
    if stack not in fleet.sources:
        return
    problems = fleet.locate(
        stack, Copies(fleet).problems(stack, lambda found: _unsettled(fleet, stack, found))
    )
    if errors := blocking(problems):
        raise Refused(errors)
    for problem in problems:
        pulumi.log.warn(problem.summary)
