"""Makes every value of a cluster's Talos identity from its roots."""

from collections.abc import Iterable
from dataclasses import dataclass

from talos_tenants.spec.pki import MIN_SEED_LENGTH, PkiSettings
from talos_tenants.spec.problems import Code, refuse
from talos_tenants.talos import certificates, identity
from talos_tenants.talos.certificates import KeyPair
from talos_tenants.talos.derive import Root


@dataclass(frozen=True, repr=False)
class ExistingSecrets:
    """The Secrets of an adopted cluster."""

    ca_certificate: str
    ca_key: str
    machine_token: str
    bootstrap_token: str
    cluster_id: str
    cluster_secret: str


def check_seed(key: str, seed: str | None) -> str:
    way_out = f"`openssl rand -base64 48 | pulumi config set --secret {key}`"
    if not seed:
        other = ", or use pki.source: generated" if key == "seed" else ""
        raise refuse(
            f"is missing. For a new cluster, set it with {way_out}{other}.", (key,), Code.INVALID_SETTING
        )
    if len(seed) < MIN_SEED_LENGTH:
        message = f"is shorter than {MIN_SEED_LENGTH} characters. Set a longer one with {way_out}."
        raise refuse(message, (key,), Code.INVALID_SETTING)
    return seed


def derive_identity(
    pki: PkiSettings,
    namespace: str,
    cluster: str,
    signer_names: Iterable[str],
    source: str | ExistingSecrets,
    next_seed: str | None = None,
) -> dict[str, str]:
    """Values by slot name. It reads no clock and no randomness."""
    counters, rotation = pki.generations, pki.rotation
    workers = identity.PkiState.of(pki).worker_slots()
    adopted = source if isinstance(source, ExistingSecrets) else None
    if isinstance(source, ExistingSecrets):
        ca = KeyPair.load(source.ca_certificate, source.ca_key)
        root = Root(ca.key.private_bytes_raw().hex(), namespace, cluster)
    else:
        root = Root(check_seed("seed", source), namespace, cluster)
        ca = certificates.authority(root.derive("ca", counters.ca), pki.issued_on)

    def bootstrap_token(generation: int) -> str:
        return adopted.bootstrap_token if adopted and generation == 1 else root.bootstrap_token(generation)

    first_token = adopted and counters.machine_token == 1 and adopted.machine_token
    values = {
        workers.ca: ca.certificate_pem,
        workers.machine_token: first_token or root.machine_token(counters.machine_token),
        workers.bootstrap_token: bootstrap_token(counters.bootstrap_token),
        workers.cluster_id: adopted.cluster_id if adopted else root.cluster_id(),
        workers.cluster_secret: adopted.cluster_secret if adopted else root.cluster_secret(),
        identity.PREVIOUS_BOOTSTRAP_TOKEN: bootstrap_token(counters.bootstrap_token - 1),
    }

    trusted, generation = [ca], counters.ca
    if rotation and workers.next_ca:
        next_root = (
            root if rotation.of == "ca" else Root(check_seed("nextSeed", next_seed), namespace, cluster)
        )
        upcoming = certificates.authority(next_root.derive("ca", generation + 1), rotation.issued_on)
        values[workers.next_ca] = upcoming.certificate_pem
        trusted.append(upcoming)
        if rotation.stage == "issue":
            trusted, root, generation = [upcoming, ca], next_root, generation + 1

    signing = trusted[0]
    start = signing.certificate.not_valid_before_utc.date()
    material = root.derive(f"signer/{generation}", counters.signer)
    signer = certificates.server(signing, material, max(start, pki.signer_issued_on or start), signer_names)
    reader = certificates.standing_client(signing, root.derive("reader", generation), "os:reader")
    bundle = "".join(pair.certificate_pem for pair in trusted)
    values |= {
        identity.CA_BUNDLE: bundle,
        identity.CA_FINGERPRINTS: " ".join(certificates.key_fingerprints(bundle)),
        identity.CA_KEY: signing.key_pem,
        identity.SIGNER_CERTIFICATE: signer.certificate_pem,
        identity.SIGNER_KEY: signer.key_pem,
        identity.READER_CERTIFICATE: reader.certificate_pem,
        identity.READER_KEY: reader.key_pem,
    }
    return {slot.name: value for slot, value in values.items()}
