"""The slots that a cluster's secrets and live facts fill, and the talosconfig format."""

from dataclasses import dataclass
from datetime import date, timedelta

from talos_tenants.deferred import Computed, DeferredText, Slot, encoded
from talos_tenants.spec.pki import PkiSettings
from talos_tenants.yaml_text import dump

LIFETIME = timedelta(days=3650)

KUBERNETES_CA = Slot("kubernetes-ca", secret=False)
SERVICE_ADDRESS = Slot("service-address", secret=False)
CLUSTER_UID = Slot("cluster-uid", secret=False)
CLUSTER_SECRET = Slot("cluster-secret")
ADMIN_KUBECONFIG = Slot("admin-kubeconfig")

CA_BUNDLE = Slot("talos-ca-bundle", secret=False)
"""The signing CA first."""
CA_FINGERPRINTS = Slot("talos-ca-fingerprints", secret=False)
"""Of the bundle's keys, parted by spaces."""
CA_KEY = Slot("talos-ca-key")
SIGNER_CERTIFICATE = Slot("signer-certificate", secret=False)
SIGNER_KEY = Slot("signer-key")
READER_CERTIFICATE = Slot("reader-certificate", secret=False)
READER_KEY = Slot("reader-key")
PREVIOUS_BOOTSTRAP_TOKEN = Slot("previous-bootstrap-token")
CONTROL_PLANE_SLOTS = (
    CA_BUNDLE,
    CA_FINGERPRINTS,
    CA_KEY,
    SIGNER_CERTIFICATE,
    SIGNER_KEY,
    READER_CERTIFICATE,
    READER_KEY,
    PREVIOUS_BOOTSTRAP_TOKEN,
)


@dataclass(frozen=True, slots=True)
class WorkerSlots:
    """What a worker may know. Each name changes exactly when its value does, so a diff sees a rotation."""

    ca: Slot
    next_ca: Slot | None
    machine_token: Slot
    bootstrap_token: Slot
    cluster_id: Slot
    cluster_secret: Slot

    def all(self) -> list[Slot]:
        secrets = [self.machine_token, self.bootstrap_token, self.cluster_id, self.cluster_secret]
        return [self.ca, *([self.next_ca] if self.next_ca else []), *secrets]


@dataclass(frozen=True, slots=True)
class PkiState:
    """The public part of `pki`: enough to name the slots and to judge a rotation."""

    source: str
    issued_on: str
    ca: int
    machine_token: int
    bootstrap_token: int
    overlap: bool = False
    rotating: str | None = None
    stage: str | None = None
    next_issued_on: str | None = None
    access: int = 1
    kubernetes_ca: int = 1

    @classmethod
    def of(cls, pki: PkiSettings) -> "PkiState":
        counters, rotation = pki.generations, pki.rotation
        return cls(
            source=pki.source,
            issued_on=pki.issued_on.isoformat(),
            ca=counters.ca,
            machine_token=counters.machine_token,
            bootstrap_token=counters.bootstrap_token,
            overlap=pki.keep_previous_bootstrap_token,
            rotating=rotation.of if rotation else None,
            stage=rotation.stage if rotation else None,
            next_issued_on=rotation.issued_on.isoformat() if rotation else None,
            access=counters.access,
            kubernetes_ca=counters.kubernetes_ca,
        )

    @property
    def kubernetes_ca_slot(self) -> Slot:
        """`KUBERNETES_CA` under a name that changes with it, so a diff sees the roll and no pin holds."""
        is_first = self.kubernetes_ca == 1
        return KUBERNETES_CA if is_first else Slot(f"{KUBERNETES_CA.name}-{self.kubernetes_ca}", secret=False)

    def worker_slots(self) -> WorkerSlots:
        def ca(generation: int, day: str | None) -> Slot:
            return Slot(f"talos-ca-{generation}-{day}", secret=False)

        return WorkerSlots(
            ca=ca(self.ca, "adopted" if self.source == "existing" else self.issued_on),
            next_ca=ca(self.ca + 1, self.next_issued_on) if self.stage else None,
            machine_token=Slot(f"machine-token-{self.machine_token}"),
            bootstrap_token=Slot(f"bootstrap-token-{self.bootstrap_token}"),
            cluster_id=Slot("cluster-id"),
            cluster_secret=CLUSTER_SECRET,
        )


def expiry_dates(pki: PkiSettings) -> dict[str, date]:
    """What the settings alone tell. An adopted CA's date is known only to the cluster."""
    if pki.source == "existing":
        return {}
    ca = pki.issued_on + LIFETIME
    return {"ca": ca, "signer": min(ca, (pki.signer_issued_on or pki.issued_on) + LIFETIME)}


def talosconfig(cluster: str, ca: DeferredText, certificate: DeferredText, key: DeferredText) -> Computed:
    context = {"endpoints": [], "ca": encoded(ca), "crt": encoded(certificate), "key": encoded(key)}
    return Computed({"context": cluster, "contexts": {cluster: context}}, dump)
