"""Derived secrets, and who trusts whom."""

import base64
import hashlib
import hmac
import os
import re
import ssl
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import pytest

from support.files import ROOT, SEED
from support.talos import NAMES, identity
from talos_tenants.encoding import digest
from talos_tenants.talos import certificates
from talos_tenants.talos.certificates import KeyPair, key_fingerprints
from talos_tenants.talos.derive import Root

# Every import after this sees a clock that is eight years ahead.
LATER = """
import datetime, time
time.time = lambda: 2_050_000_000
class Later(datetime.datetime):
    now = utcnow = today = classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))
datetime.datetime = Later
"""


def test_the_derivation_is_rfc_5869_over_the_documented_label():
    key = hmac.digest(b"talos-tenants/v1", SEED.encode(), hashlib.sha256)
    expected = hmac.digest(key, b"ca\x00tenant-acme\x00acme-test\x003\x01", hashlib.sha256)
    assert Root(SEED, "tenant-acme", "acme-test").derive("ca", 3) == expected


def test_another_process_on_another_date_derives_the_same_bytes():
    program = (
        "from support.talos import identity; import talos_tenants.late as l; print(l.digest(identity(), 64))"
    )
    env = {**os.environ, "PYTHONPATH": str(ROOT / "tests"), "PYTHONHASHSEED": "1", "TZ": "Pacific/Kiritimati"}
    output = subprocess.check_output([sys.executable, "-c", LATER + program], env=env, text=True)
    assert output.strip() == digest(identity(), 64)


def test_secrets_have_the_formats_of_talos():
    values = identity()
    for token in ("machine-token-1", "bootstrap-token-1"):
        assert re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", values[token])
    assert len(base64.b64decode(values["cluster-secret"], validate=True)) == 32
    ca = KeyPair.load(values["talos-ca-bundle"], values["talos-ca-key"]).certificate
    assert ca.subject.rfc4514_string() == "O=talos"
    assert ca.not_valid_before_utc == datetime(2026, 1, 1, tzinfo=UTC)
    assert ca.not_valid_after_utc - ca.not_valid_before_utc == timedelta(days=3650)


def test_no_two_clusters_share_a_value():
    places = [("a-b", "c"), ("a", "b-c"), ("a", "c"), ("c", "a")]
    clusters = [identity(namespace=namespace, cluster=name) for namespace, name in places]
    distinct = [set(values.values()) for values in (*clusters, identity(seed=SEED[::-1]))]
    assert len(set().union(*distinct)) == sum(map(len, distinct))


@pytest.mark.parametrize("pki", [{"generations": {"signer": 2}}, {"issuedOn": "2026-06-01"}])
def test_a_renewal_keeps_the_key_of_the_ca(pki):
    before, after = identity(), identity(pki)
    assert after["signer-certificate"] != before["signer-certificate"]
    assert key_fingerprints(after["talos-ca-bundle"]) == key_fingerprints(before["talos-ca-bundle"])


def shakes_hands(folder, server, client_trust, name, client=None, server_trust=None):
    """A real TLS handshake in memory. `server` and `client` are a certificate with its key."""

    def context(protocol, own, trust):
        result = ssl.SSLContext(protocol)
        if own:
            (folder / "pair.pem").write_text(own)
            result.load_cert_chain(folder / "pair.pem")
        if trust:
            result.verify_mode = ssl.CERT_REQUIRED
            result.load_verify_locations(cadata=trust)
        return result

    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = [
        context(ssl.PROTOCOL_TLS_CLIENT, client, client_trust).wrap_bio(back, there, server_hostname=name),
        context(ssl.PROTOCOL_TLS_SERVER, server, server_trust).wrap_bio(there, back, server_side=True),
    ]
    try:
        for end in ends * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except ssl.SSLCertVerificationError:
        return False
    return all(end.version() for end in ends)


class Stage:
    """The three parties, as one stage of a rotation makes them."""

    def __init__(self, values):
        self.bundle = values["talos-ca-bundle"]
        self.worker_trust = "".join(pem for name, pem in values.items() if re.match(r"talos-ca-\d", name))
        self.signer = values["signer-certificate"] + values["signer-key"]
        ca = KeyPair.load(self.bundle, values["talos-ca-key"])
        node = certificates.server(ca, bytes(32), date(2026, 2, 1), ["node"])
        operator = certificates.short_lived_client(ca, "os:admin", datetime.now(UTC), timedelta(hours=1))
        self.node, self.operator = (pair.certificate_pem + pair.key_pem for pair in (node, operator))


def test_a_worker_verifies_the_signer_by_name_and_address_only(tmp_path):
    own, other = Stage(identity()), Stage(identity(cluster="other"))
    assert all(shakes_hands(tmp_path, own.signer, own.worker_trust, name) for name in NAMES)
    assert not shakes_hands(tmp_path, own.signer, own.worker_trust, "elsewhere.example.org")
    assert not shakes_hands(tmp_path, other.signer, own.worker_trust, NAMES[0])


@pytest.mark.parametrize("of", ["ca", "seed"])
def test_neighbouring_stages_trust_each_other_and_a_dropped_ca_is_refused(tmp_path, of):
    def during(stage):
        return identity(
            {"rotation": {"of": of, "stage": stage, "issuedOn": "2026-02-01"}}, next_seed=SEED[::-1]
        )

    last = identity({"generations": {"ca": 2}, "issuedOn": "2026-02-01"}, SEED if of == "ca" else SEED[::-1])
    stages = [*map(Stage, (identity(), during("trust"), during("issue"), last))]

    def joins(worker, signer):
        return shakes_hands(tmp_path, signer.signer, worker.worker_trust, NAMES[0])

    def administers(operator, node):
        # A node checks clients against the bundle that the signer last sent it.
        return shakes_hands(tmp_path, node.node, operator.bundle, "node", operator.operator, node.bundle)

    for meets in (joins, administers):
        for one, first in enumerate(stages):
            for other, second in enumerate(stages):
                if abs(one - other) <= 1:
                    assert meets(first, second), (meets.__name__, one, other)
        assert not meets(stages[0], stages[3])
        assert not meets(stages[3], stages[0])
    assert not joins(stages[0], stages[2]), "which is why a stage waits for every pool"
