"""What a request proves itself with, and the sources that need no program or issuer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from talos_tenants.live.connection.documents import Unusable
from talos_tenants.live.connection.entries import read_file


class SignInFailed(Exception):
    """The cause, then a way out. It never quotes a secret."""


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""
    key_pair: bytes = b""
    """A client certificate and its key, in PEM."""


class CredentialSource(Protocol):
    def credential(self, rejected: Credential | None = None) -> Credential:
        """`rejected` is one that the server has just answered with 401."""


def bearer(token: str) -> str:
    # The HTTP library would refuse it too, but with the token in its message.
    if not token.strip().isprintable():
        raise Unusable("the token has a control character in it")
    return f"Bearer {token.strip()}" if token.strip() else ""


def key_pair(certificate: bytes, key: bytes) -> bytes:
    return certificate + b"\n" + key if certificate else b""


@dataclass(frozen=True)
class Fixed:
    held: Credential

    def credential(self, rejected: Credential | None = None) -> Credential:
        return self.held


class TokenFile:
    """Read for each request, since a kubelet replaces it. While it is unreadable, the last token serves."""

    def __init__(self, path: Path, inline: Credential) -> None:
        self._path, self._last = path, inline

    def credential(self, rejected: Credential | None = None) -> Credential:
        try:
            if not (authorization := bearer(read_file(self._path).decode(errors="replace"))):
                raise Unusable(f"{self._path} is empty")
            self._last = Credential(authorization, self._last.key_pair)
        except Unusable as error:
            if not self._last.authorization:
                raise SignInFailed(f"{error}. Correct the user's tokenFile.") from None
        return self._last
