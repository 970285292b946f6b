"""A stand-in for talos-csr-signer. It takes the same environment, and listens on loopback only."""

import asyncio
import hmac
import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID
from grpclib.const import Cardinality, Handler, Status
from grpclib.exceptions import GRPCError
from grpclib.server import Server, Stream

from talos_tenants.talos.certificates import KeyPair
from talos_tenants_cli.verify.security_service import (
    METHOD,
    TOKEN_HEADER,
    CertificateRequest,
    CertificateResponse,
)

_DEFAULTS = {
    "PORT": "50001",
    "CA_CERT_PATH": "/etc/talos-ca/tls.crt",
    "CA_KEY_PATH": "/etc/talos-ca/tls.key",
    "TLS_CERT_PATH": "/etc/talos-server-crt/tls.crt",
    "TLS_KEY_PATH": "/etc/talos-server-crt/tls.key",
}


@dataclass(frozen=True, repr=False)
class Signer:
    """Like the real one, it signs with the first CA of its bundle, and returns the whole bundle."""

    bundle: str
    ca: KeyPair
    token: str

    def __mapping__(self) -> dict[str, Handler]:
        return {
            METHOD: Handler(self._answer, Cardinality.UNARY_UNARY, CertificateRequest, CertificateResponse)
        }

    async def _answer(self, stream: Stream[Any, Any]) -> None:
        request: Any = await stream.recv_message()
        token = stream.metadata.get(TOKEN_HEADER) if stream.metadata else None
        if not isinstance(token, str):
            raise GRPCError(Status.UNAUTHENTICATED, "missing token")
        if not hmac.compare_digest(token.encode(), self.token.encode()):
            raise GRPCError(Status.UNAUTHENTICATED, "invalid token")
        try:
            csr = x509.load_pem_x509_csr(request.csr)
        except ValueError:
            raise GRPCError(Status.INVALID_ARGUMENT, "failed to decode PEM CSR") from None
        if not csr.is_signature_valid:
            raise GRPCError(Status.INVALID_ARGUMENT, "invalid CSR signature")
        await stream.send_message(CertificateResponse(ca=self.bundle.encode(), crt=self._sign(csr)))

    def _sign(self, csr: x509.CertificateSigningRequest) -> bytes:
        now, issuer = datetime.now(UTC), self.ca.certificate.subject
        builder = (
            x509.CertificateBuilder(issuer, csr.subject, csr.public_key(), x509.random_serial_number())
            .not_valid_before(now)
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.KeyUsage(True, False, True, False, False, False, False, False, False), True)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(x509.BasicConstraints(False, None), True)
        )
        for extension in csr.extensions:
            if isinstance(extension.value, x509.SubjectAlternativeName):
                builder = builder.add_extension(extension.value, False)
        for extension in self.ca.certificate.extensions:
            if isinstance(extension.value, x509.SubjectKeyIdentifier):
                authority = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
                builder = builder.add_extension(authority, False)
        return builder.sign(self.ca.key, None).public_bytes(Encoding.PEM)


def _tls(certificate: Path, key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["h2"])
    # OpenSSL does not know the PEM label that Talos gives its keys.
    with NamedTemporaryFile("w") as relabelled:
        relabelled.write(key.read_text().replace("ED25519 PRIVATE", "PRIVATE"))
        relabelled.flush()
        context.load_cert_chain(certificate, relabelled.name)
    return context


async def start(environment: Mapping[str, str]) -> Server:
    """Reads its files once, as the real one does."""
    settings = {**_DEFAULTS, **environment}
    if not settings.get("TALOS_TOKEN"):
        raise ValueError("TALOS_TOKEN is not set")
    bundle = Path(settings["CA_CERT_PATH"]).read_text()
    ca = KeyPair.load(bundle, Path(settings["CA_KEY_PATH"]).read_text())
    tls = _tls(Path(settings["TLS_CERT_PATH"]), Path(settings["TLS_KEY_PATH"]))
    server = Server([Signer(bundle, ca, settings["TALOS_TOKEN"])])
    await server.start("127.0.0.1", int(settings["PORT"]), ssl=tls)
    print(f"The stand-in signer listens on 127.0.0.1:{settings['PORT']}", flush=True)
    return server


async def _serve() -> None:
    try:
        server = await start(os.environ)
    except (OSError, ValueError) as error:
        raise SystemExit(f"error: {error}. Check TALOS_TOKEN, {', '.join(_DEFAULTS)}.") from None
    await server.wait_closed()


if __name__ == "__main__":
    asyncio.run(_serve())
