"""Throwaway certificates for servers on loopback."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from talos_tenants.late import b64
from talos_tenants.trees import Tree


def write_certificates(folder: Path) -> None:
    """ca.crt and ca.key, and tls.crt and tls.key for 127.0.0.1."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "tls")}
    now = datetime.now(UTC)

    def subject(name: str) -> x509.Name:
        return x509.Name.from_rfc4514_string(f"CN=sandbox-{name}")

    for name, key in keys.items():
        is_ca = name == "ca"
        certificate = (
            x509.CertificateBuilder(
                subject("ca"), subject(name), key.public_key(), x509.random_serial_number()
            )
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=3650))
            .add_extension(x509.BasicConstraints(is_ca, None), True)
            .add_extension(x509.KeyUsage(True, False, False, False, False, is_ca, False, False, False), True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(keys["ca"].public_key()), False)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
            .sign(keys["ca"], hashes.SHA256())
        )
        pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        (folder / f"{name}.key").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
        (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))


def kubeconfig(context: str, server: str, ca: str, user: Tree) -> Tree:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": context, "cluster": {"server": server, "certificate-authority-data": b64(ca)}}],
        "users": [{"name": context, "user": user}],
        "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
        "current-context": context,
    }
