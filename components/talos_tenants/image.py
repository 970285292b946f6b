"""A Talos disk image, downloaded once and cloned by every VM that boots it."""

from collections.abc import Sequence

import pulumi

from talos_tenants.engine.kubernetes import Registrar
from talos_tenants.engine.values import Inputs
from talos_tenants.manifests.objects import Object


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
