"""A cluster's Talos identity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import pulumi

from talos_tenants.deferred import Slot
from talos_tenants.engine.arguments import Settings, parsed
from talos_tenants.engine.values import Inputs, bind, reported, when_known
from talos_tenants.spec.pki import Operator, PkiSettings
from talos_tenants.spec.problems import refuse
from talos_tenants.talos import certificates, identity
from talos_tenants.talos.secrets import ExistingSecrets, derive_identity


class TalosPKIArgs(TypedDict):
    namespace: pulumi.Input[str]
    """With the cluster's name, it labels every derived secret."""
    cluster_name: pulumi.Input[str]
    """The cluster that the identity is for."""
    seed: NotRequired[pulumi.Input[str]]
    """At least 32 characters. Required unless the settings' `source` is `generated`."""
    next_seed: NotRequired[pulumi.Input[str]]
    """During a rotation of the seed."""
    settings: NotRequired[Settings]
    """A stack file's `cluster.pki`."""


@dataclass(frozen=True)
class PlannedPki:
    """What `Tenant` passes instead, having looked at the management cluster."""

    namespace: str
    cluster: str
    settings: PkiSettings
    source: pulumi.Input[str] | ExistingSecrets | None
    next_seed: pulumi.Input[str] | None = None
    protect: bool = True
    verify: Callable[[str], None] | None = None
    """Raises unless the CA bundle fits what is deployed."""


class TalosPKI(pulumi.ComponentResource):
    talosconfigs: pulumi.Output[dict[str, str]]
    """By operator. A secret."""
    ca_certificate: pulumi.Output[str]
    certificate_expiry: pulumi.Output[dict[str, str]]

    def __init__(
        self, name: str, args: TalosPKIArgs | PlannedPki, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("talos-tenants:index:TalosPKI", name, None, opts)
        self._own_name = name
        if isinstance(args, PlannedPki):
            self.built = when_known(None, lambda _: self._build(args))
        else:
            public = [args["namespace"], args["cluster_name"], dict(args.get("settings", {}))]

            def build(known: list[Any]) -> BuiltPki:
                settings = parsed(PkiSettings, known[2], "settings")
                return self._build(
                    PlannedPki(known[0], known[1], settings, args.get("seed"), args.get("next_seed"))
                )

            self.built = when_known(public, build)
        self.talosconfigs = pulumi.Output.secret(
            self.built.apply(lambda built: built.outputs["talosconfigs"])
        )
        self.ca_certificate = self.built.apply(lambda built: built.outputs["ca"])
        self.certificate_expiry = self.built.apply(lambda built: built.outputs["expiry"])
        self.register_outputs({"certificateExpiry": self.certificate_expiry})

    def _build(self, pki: PlannedPki) -> "BuiltPki":
        source: Any = pki.source
        if pki.settings.source == "generated":
            import pulumi_random

            # Released for the last stage of a seed rotation, whose next step removes it.
            leaving = pki.settings.rotation and pki.settings.rotation.of == "seed"
            opts = pulumi.ResourceOptions(parent=self, protect=pki.protect and not leaving)
            source = pulumi_random.RandomBytes(f"{self._own_name}-seed", length=48, opts=opts).base64
        elif source is None:
            raise refuse("is missing. Pass one, or set the settings' source to `generated`.", ("seed",))
        built = self.planned = BuiltPki(pki, source)
        inputs = built.inputs(())
        operators = {
            operator.name: self._operator(pki, operator, inputs) for operator in pki.settings.operators
        }
        bundle = bind(identity.CA_BUNDLE, inputs)
        ends = bundle.apply(lambda pem: certificates.expiry(pem).isoformat())
        signer = bind(identity.SIGNER_CERTIFICATE, inputs).apply(
            lambda pem: certificates.expiry(pem).isoformat()
        )
        built.outputs = {
            "ca": bundle,
            "talosconfigs": pulumi.Output.from_input(
                {name: config for name, (config, _) in operators.items()}
            ),
            "expiry": pulumi.Output.from_input(
                {
                    "ca": ends,
                    "signer": signer,
                    **{f"operator/{name}": end for name, (_, end) in operators.items()},
                }
            ),
        }
        return built

    def _operator(
        self, pki: PlannedPki, operator: Operator, inputs: Inputs
    ) -> tuple[Any, pulumi.Output[str]]:
        import pulumi_tls

        name, opts = f"{self._own_name}-{operator.name}", pulumi.ResourceOptions(parent=self)
        hours = operator.lifetime // 3600
        key = pulumi_tls.PrivateKey(name, algorithm="ED25519", opts=opts)
        request = pulumi_tls.CertRequest(
            name, private_key_pem=key.private_key_pem, subject={"organization": operator.role}, opts=opts
        )
        certificate = pulumi_tls.LocallySignedCert(
            name,
            cert_request_pem=request.cert_request_pem,
            # The provider signs as the bundle's first certificate.
            ca_cert_pem=bind(identity.CA_BUNDLE, inputs),
            ca_private_key_pem=bind(identity.CA_KEY, inputs),
            allowed_uses=["digital_signature", "client_auth"],
            validity_period_hours=hours,
            early_renewal_hours=hours // 3,
            opts=opts,
        )
        config = identity.talosconfig(pki.cluster, identity.CA_BUNDLE, Slot("crt"), Slot("key"))
        own = {**inputs, "crt": certificate.cert_pem, "key": key.private_key_pem}
        return bind(config, own), certificate.validity_end_time


class BuiltPki:
    def __init__(self, pki: PlannedPki, source: pulumi.Input[str] | ExistingSecrets) -> None:
        self.pki, self.source = pki, source
        self.outputs: dict[str, pulumi.Output[Any]] = {}

    def inputs(self, signer_names: Sequence[str]) -> dict[str, pulumi.Input[str]]:
        """Every derived value by slot name, with a signer's certificate for these names."""
        pki = self.pki

        def derive(roots: list[Any]) -> dict[str, str]:
            with reported():
                source = self.source if isinstance(self.source, ExistingSecrets) else roots[0]
                values = derive_identity(
                    pki.settings, pki.namespace, pki.cluster, signer_names, source, roots[1]
                )
                if pki.verify:
                    pki.verify(values[identity.CA_BUNDLE.name])
                return values

        seed = None if isinstance(self.source, ExistingSecrets) else self.source
        derived: Any = pulumi.Output.all(seed, pki.next_seed).apply(derive)
        values: pulumi.Output[Any] = pulumi.Output.secret(derived)
        wanted = [*identity.PkiState.of(pki.settings).worker_slots().all(), *identity.CONTROL_PLANE_SLOTS]
        return {slot.name: values[slot.name] for slot in wanted}
