"""TLS settings from PEM in memory."""

import ssl
import tempfile

import httpx2

from talos_tenants.live.connection.documents import Unusable


def _trusting(authority: bytes) -> ssl.SSLContext:
    # Not the default context, whose strict mode refuses many clusters' CAs since Python 3.13.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Go trusts an intermediate that is given without its root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise Unusable("the certificate authority is no PEM certificate") from None
    return context


def tls_context(authority: bytes, key_pair: bytes = b"", *, insecure: bool = False) -> ssl.SSLContext:
    """With no authority, the system's are trusted."""
    if authority and insecure:
        raise Unusable("a certificate authority and insecure-skip-tls-verify exclude each other")
    context = _trusting(authority) if authority else httpx2.create_ssl_context(verify=not insecure)
    if key_pair:
        # `ssl` takes a key only from a file. This one is the user's alone, and is gone at once.
        with tempfile.NamedTemporaryFile() as file:
            file.write(key_pair)
            file.flush()
            try:
                # With no password given, OpenSSL would ask the terminal for one.
                context.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise Unusable("the client certificate and key are no unencrypted PEM pair") from None
    return context
