"""The worker's side of the signer's protocol, against the stand-in signer."""

import socket
import subprocess

import psutil
import pytest

from support.files import SEED
from support.signer import COMMAND, environment, stand_in_signer
from talos_tenants.spec.pki import PkiSettings
from talos_tenants.talos.secrets import derive_identity
from talos_tenants_cli.verify.security_service import CertificateRequest, CertificateResponse
from talos_tenants_cli.verify.signer_client import (
    NoAnswer,
    TokenRefused,
    Untrusted,
    WorkerIdentity,
    request_certificate,
)

NAME = "test.tenant-acme.svc"
OWN, OTHER = (derive_identity(PkiSettings(), "tenant-acme", name, [NAME], SEED) for name in ("test", "other"))


def ask(port, trusted=OWN, token=OWN, name=NAME):
    worker = WorkerIdentity(trusted["talos-ca-bundle"], token["machine-token-1"])
    return request_certificate("127.0.0.1", port, name, worker, 30)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with stand_in_signer(tmp_path_factory.mktemp("signer"), OWN) as port:
        yield port


def test_the_messages_have_talos_field_numbers():
    assert CertificateRequest(csr=b"r").SerializeToString() == b"\x0a\x01r"
    assert CertificateResponse(ca=b"a", crt=b"c").SerializeToString() == b"\x0a\x01a\x12\x01c"


def test_a_worker_with_the_token_gets_a_certificate(port):
    assert ask(port).issuer.rfc4514_string() == "O=talos"


def test_another_clusters_token_is_refused(port):
    with pytest.raises(TokenRefused, match="invalid token"):
        ask(port, token=OTHER)


def test_a_signer_of_another_ca_is_untrusted(port):
    with pytest.raises(Untrusted, match="refuse its certificate"):
        ask(port, trusted=OTHER)


def test_a_signer_without_the_dialled_name_is_untrusted(port):
    with pytest.raises(Untrusted, match=r"api\.example\.org"):
        ask(port, name="api.example.org")


def test_a_signer_that_issues_from_another_ca_is_untrusted(tmp_path):
    mixed = OWN | {key: OTHER[key] for key in ("talos-ca-bundle", "talos-ca-key")}
    with stand_in_signer(tmp_path, mixed) as port, pytest.raises(Untrusted, match="issued"):
        ask(port)


def test_a_closed_port_is_no_answer():
    with socket.socket() as closed, pytest.raises(NoAnswer):
        closed.bind(("127.0.0.1", 0))
        ask(closed.getsockname()[1])


def test_the_stand_in_listens_on_loopback_only(port):
    connections = [item for child in psutil.Process().children() for item in child.net_connections()]
    assert {item.laddr.ip for item in connections if item.laddr.port == port} == {"127.0.0.1"}


def test_the_stand_in_does_not_start_without_a_token(tmp_path):
    settings = environment(tmp_path, OWN) | {"TALOS_TOKEN": ""}
    result = subprocess.run(COMMAND, env=settings, capture_output=True, text=True, timeout=60)
    assert (result.returncode, "TALOS_TOKEN is not set" in result.stderr) == (1, True)
