"""A cluster's Talos identity."""

from typing import Any, NotRequired, TypedDict

import pulumi

from talos_tenants import settings as typed
from talos_tenants.engine.arguments import Settings, parsed
from talos_tenants.engine.checks import Checks
from talos_tenants.engine.pki import PKI_TYPE, PkiPlan, RegisteredPki, register_pki
from talos_tenants.engine.values import when_known
from talos_tenants.spec.pki import PkiSettings


class TalosPKIArgs(TypedDict):
    namespace: pulumi.Input[str]
    """With the cluster's name, it labels every derived secret."""
    cluster_name: pulumi.Input[str]
    """The cluster that the identity is for."""
    seed: NotRequired[pulumi.Input[str]]
    """At least 32 characters. Required unless the settings' `source` is `generated`."""
    next_seed: NotRequired[pulumi.Input[str]]
    """During a rotation of the seed."""
    settings: NotRequired[typed.PkiSettings | Settings]
    """A stack file's `cluster.pki`."""


class TalosPKI(pulumi.ComponentResource):
    talosconfigs: pulumi.Output[dict[str, str]]
    """By operator. A secret."""
    ca_certificate: pulumi.Output[str]
    certificate_expiry: pulumi.Output[dict[str, str]]

    def __init__(self, name: str, args: TalosPKIArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__(PKI_TYPE, name, None, opts)
        # The control plane and its pools add theirs. Only they know the management cluster.
        self._checks = Checks()

        def register(known: list[Any]) -> RegisteredPki:
            namespace, cluster, written = known
            settings = parsed(PkiSettings, written, "settings")
            plan = PkiPlan(namespace, cluster, settings, args.get("seed"), args.get("next_seed"))
            return register_pki(self, name, plan, self._checks)

        needed = [args["namespace"], args["cluster_name"], dict(args.get("settings", {}))]
        self._registered = when_known(needed, register)
        self.talosconfigs = pulumi.Output.secret(self._registered.apply(lambda pki: pki.talosconfigs))
        self.ca_certificate = self._registered.apply(lambda pki: pki.ca_certificate)
        self.certificate_expiry = self._registered.apply(lambda pki: pki.certificate_expiry)
        self.register_outputs({"certificateExpiry": self.certificate_expiry})
