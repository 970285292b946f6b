"""A Talos disk image, downloaded once and cloned by every VM that boots it."""

from collections.abc import Iterable, Sequence

import pulumi

from talos_tenants.engine.kubernetes import Registrar
from talos_tenants.engine.values import Inputs
from talos_tenants.manifests.objects import Object
from talos_tenants.spec.problems import refuse
from talos_tenants.talos.schematic import Schematic
from talos_tenants.web import is_offline, request_json


def register_schematics(schematics: Iterable[Schematic]) -> None:
    """A factory serves a schematic's images only once it has been sent that schematic."""
    if pulumi.runtime.is_dry_run() or is_offline():
        return
    for factory, text, expected in {(item.factory, item.text, item.id) for item in schematics if item.text}:
        found = request_json(f"{factory}/schematics", text).get("id")
        if found != expected:
            raise refuse(
                f"{factory} gave the schematic {expected} the id {found}. Set talos.schematicId to that."
            )


class TalosImage(pulumi.ComponentResource):
    """`Tenant` and `NodePool` make these themselves."""

    def __init__(
        self,
        name: str,
        volume: Object,
        inputs: Inputs,
        after: Sequence[pulumi.Input[pulumi.Resource]] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("talos-tenants:index:TalosImage", name, None, opts)
        self.resources = Registrar(self, name, after).all([volume], inputs)
        self.register_outputs(
            {"dataVolume": volume.name, "url": volume.body["spec"]["source"]["http"]["url"]}
        )
