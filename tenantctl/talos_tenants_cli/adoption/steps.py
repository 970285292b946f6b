"""Steps of an adoption or of its undoing. Each looks before it writes, so a cut-off run can be repeated."""

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from talos_tenants.deferred import fill
from talos_tenants.live.client import ApiError
from talos_tenants.live.deployed import Deployed
from talos_tenants.trees import Tree
from talos_tenants.views.objects import Kind

ROLE = "talos-tenants.io/adoption-role"
"""In the backup only: `flux` for a release's HelmRelease, `helm` for its history."""


@dataclass(frozen=True)
class HandoverStep:
    description: str
    act: Callable[[], object]

    def take(self) -> None:
        """Again if a controller wrote the object between our read and our write."""
        for attempts_left in reversed(range(5)):
            try:
                self.act()
                return
            except ApiError as error:
                if error.status != HTTPStatus.CONFLICT or not attempts_left:
                    raise


def kind_of(body: Tree) -> Kind:
    return body["apiVersion"], body["kind"]


def label_of(body: Tree) -> str:
    return f"{body['kind']}/{fill(body['metadata']['name'])}"


def find_live(deployed: Deployed, body: Tree) -> Tree | None:
    return deployed.get(kind_of(body), body["metadata"]["name"])
