"""Asks a signer for a certificate, as a Talos worker does at boot."""

import asyncio
import ssl
from dataclasses import dataclass
from typing import Any

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding
from google.protobuf.message import DecodeError
from grpclib.client import Channel, UnaryUnaryMethod
from grpclib.config import Configuration
from grpclib.const import Status
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError

from talos_tenants_cli.verify.security_service import (
    METHOD,
    TOKEN_HEADER,
    CertificateRequest,
    CertificateResponse,
)

# No node can have this name, and the key is thrown away.
_NAME = "tenantctl-verify.invalid"


@dataclass(frozen=True, repr=False)
class WorkerIdentity:
    trusted: str
    """The CAs of a worker's config, as PEM."""
    token: str


class SignerError(Exception):
    pass


class NoAnswer(SignerError):
    pass


class Untrusted(SignerError):
    """Its own certificate, or the one that it issued, is none that a worker would take."""


class TokenRefused(SignerError):
    pass


async def _call(host: str, port: int, name: str, worker: WorkerIdentity, csr: bytes, seconds: float) -> Any:
    # The token is sent only after this has verified the server.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_verify_locations(cadata=worker.trusted)
    tls.set_alpn_protocols(["h2"])
    async with Channel(host, port, ssl=tls, config=Configuration(ssl_target_name_override=name)) as channel:
        method: Any = UnaryUnaryMethod(channel, METHOD, CertificateRequest, CertificateResponse)
        return await method(
            CertificateRequest(csr=csr), metadata={TOKEN_HEADER: worker.token}, timeout=seconds
        )


def _is_issued_by(certificate: x509.Certificate, ca: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(ca)
    except (InvalidSignature, TypeError, ValueError):
        return False
    return True


def request_certificate(
    host: str, port: int, name: str, worker: WorkerIdentity, seconds: float
) -> x509.Certificate:
    """`name` is what the signer's own certificate must hold. Raises `SignerError`."""
    key = Ed25519PrivateKey.generate()
    csr = (
        x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string(f"CN={_NAME}"))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(_NAME)]), False)
        .sign(key, None)
    )
    try:
        answer = asyncio.run(_call(host, port, name, worker, csr.public_bytes(Encoding.PEM), seconds))
        issued = x509.load_pem_x509_certificate(answer.crt)
    except ssl.SSLCertVerificationError as error:
        raise Untrusted(f"a worker would refuse its certificate: {error.verify_message}") from None
    except GRPCError as error:
        kind = TokenRefused if error.status == Status.UNAUTHENTICATED else SignerError
        raise kind(f"it answered {error.status.name}: {error.message}") from None
    except (OSError, ProtocolError, StreamTerminatedError) as error:
        raise NoAnswer(f"it does not answer: {str(error) or type(error).__name__}") from None
    except (DecodeError, ValueError):
        raise SignerError("its answer holds no certificate") from None
    trusted = x509.load_pem_x509_certificates(worker.trusted.encode())
    if issued.public_key() != key.public_key() or not any(_is_issued_by(issued, ca) for ca in trusted):
        raise Untrusted("it issued a certificate that workers' CAs do not vouch for")
    return issued
