"""Talos's certificates. Ed25519 signs without randomness, so equal inputs give equal bytes."""

import hashlib
import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from talos_tenants.talos.identity import LIFETIME

_CLIENT, _SERVER = ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH
CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True, repr=False)
class KeyPair:
    certificate: x509.Certificate
    key: Ed25519PrivateKey

    @classmethod
    def load(cls, certificates: str, key: str) -> "KeyPair":
        """The first certificate of a bundle, with its key under either PEM label."""
        private = load_pem_private_key(key.replace("ED25519 PRIVATE", "PRIVATE").encode(), None)
        certificate = x509.load_pem_x509_certificates(certificates.encode())[0]
        if not isinstance(private, Ed25519PrivateKey) or private.public_key() != certificate.public_key():
            raise ValueError("the key is not this certificate's Ed25519 key")
        return cls(certificate, private)

    @property
    def certificate_pem(self) -> str:
        return self.certificate.public_bytes(Encoding.PEM).decode()

    @property
    def key_pem(self) -> str:
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def key_fingerprints(bundle: str) -> list[str]:
    """Of the public keys, in order. A CA keeps its fingerprint when its dates change."""
    keys = (certificate.public_key() for certificate in x509.load_pem_x509_certificates(bundle.encode()))
    encoded = (key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo) for key in keys)
    return [hashlib.sha256(key).hexdigest()[:16] for key in encoded]


def expiry(bundle: str) -> date:
    return x509.load_pem_x509_certificates(bundle.encode())[0].not_valid_after_utc.date()


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _issue(
    key: Ed25519PrivateKey,
    subject: x509.NameAttribute[str],
    issuer: KeyPair | None,
    validity: tuple[datetime, datetime],
    usages: list[x509.ObjectIdentifier],
    names: Iterable[str] = (),
) -> KeyPair:
    public, names, is_ca = key.public_key(), list(names), issuer is None
    start, end = validity
    if issuer:
        end = min(end, issuer.certificate.not_valid_after_utc)
    facts = "\0".join([start.isoformat(), end.isoformat(), *names]).encode()
    builder = (
        x509.CertificateBuilder()
        .subject_name(x509.Name([subject]))
        .issuer_name(issuer.certificate.subject if issuer else x509.Name([subject]))
        .public_key(public)
        .serial_number(int.from_bytes(hashlib.sha256(public.public_bytes_raw() + facts).digest()[:16]) | 1)
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(x509.KeyUsage(True, False, False, False, False, is_ca, False, False, False), True)
        .add_extension(x509.ExtendedKeyUsage(usages), False)
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)
    )
    if issuer:
        builder = builder.add_extension(_authority(issuer), False)
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_general_name, names)), False)
    return KeyPair(builder.sign(issuer.key if issuer else key, None), key)


def _authority(issuer: KeyPair) -> x509.AuthorityKeyIdentifier:
    # Two CAs share a subject during a rotation, and verifiers tell them apart by this.
    try:
        own = issuer.certificate.extensions.get_extension_for_class(x509.SubjectKeyIdentifier)
    except x509.ExtensionNotFound:
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.key.public_key())
    return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(own.value)


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _ten_years(day: date) -> tuple[datetime, datetime]:
    return midnight(day), midnight(day + LIFETIME)


def authority(material: bytes, issued_on: date) -> KeyPair:
    key = Ed25519PrivateKey.from_private_bytes(material)
    subject = x509.NameAttribute(NameOID.ORGANIZATION_NAME, "talos")
    return _issue(key, subject, None, _ten_years(issued_on), [_SERVER, _CLIENT])


def server(ca: KeyPair, material: bytes, issued_on: date, names: Iterable[str]) -> KeyPair:
    key = Ed25519PrivateKey.from_private_bytes(material)
    subject = x509.NameAttribute(NameOID.COMMON_NAME, "trustd")
    return _issue(key, subject, ca, _ten_years(issued_on), [_SERVER], names)


def standing_client(ca: KeyPair, material: bytes, role: str) -> KeyPair:
    """For a controller. It lasts as long as its CA."""
    validity = ca.certificate.not_valid_before_utc, ca.certificate.not_valid_after_utc
    subject = x509.NameAttribute(NameOID.ORGANIZATION_NAME, role)
    return _issue(Ed25519PrivateKey.from_private_bytes(material), subject, ca, validity, [_CLIENT])


def short_lived_client(ca: KeyPair, role: str, now: datetime, lifetime: timedelta) -> KeyPair:
    subject = x509.NameAttribute(NameOID.ORGANIZATION_NAME, role)
    return _issue(Ed25519PrivateKey.generate(), subject, ca, (now - CLOCK_SKEW, now + lifetime), [_CLIENT])
