"""The `oidc` auth provider. Issuers may honour a refresh token only once, so new ones go into the file."""

import base64
import json
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote_plus

import httpx2
from pydantic import Field

from talos_tenants.live.connection.credentials import Credential, SignInFailed, bearer
from talos_tenants.live.connection.documents import Fields, Unusable, first_document, parse
from talos_tenants.live.connection.entries import Base64, inline_or_file, read_file
from talos_tenants.live.connection.proxies import proxy_for
from talos_tenants.live.connection.tls import tls_context
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import dump

_MARGIN_SECONDS = 10
_LOCK_TRIES, _LOCK_PAUSE_SECONDS = 100, 0.1


class OidcSettings(Fields):
    issuer: str = Field(alias="idp-issuer-url")
    client_id: str = Field(alias="client-id")
    client_secret: str = Field("", alias="client-secret")
    authority_file: str = Field("", alias="idp-certificate-authority")
    authority_data: Base64 = Field(b"", alias="idp-certificate-authority-data")
    id_token: str = Field("", alias="id-token")
    refresh_token: str = Field("", alias="refresh-token")


class _Discovery(Fields):
    token_endpoint: str


class _Tokens(Fields):
    id_token: str
    refresh_token: str = ""


def _is_fresh(id_token: str) -> bool:
    """The server checks the signature."""
    try:
        _, claims, _ = id_token.split(".")
        return (
            float(json.loads(base64.urlsafe_b64decode(claims + "=="))["exp"]) > time.time() + _MARGIN_SECONDS
        )
    except (ValueError, LookupError, TypeError):
        return False


def _ask(
    settings: OidcSettings, url: str, form: Tree | None = None, auth: httpx2.Auth | None = None
) -> httpx2.Response:
    # kubectl takes this path from the working directory, and prefers the inline certificate.
    file = "" if settings.authority_data else settings.authority_file
    trust = tls_context(inline_or_file("idp-certificate-authority", settings.authority_data, file, Path()))
    try:
        proxy = proxy_for(httpx2.URL(url), "", trust)
        with httpx2.Client(verify=trust, proxy=proxy, trust_env=False, timeout=30, auth=auth) as http:
            return http.post(url, data=form) if form else http.get(url, follow_redirects=True)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unusable(f"the issuer does not answer: {error}") from None


def _document(response: httpx2.Response) -> object:
    if not response.is_success:
        raise Unusable(f"the issuer answered HTTP {response.status_code}")
    return first_document(response.content)


def _refresh(settings: OidcSettings) -> _Tokens:
    if not settings.refresh_token:
        raise Unusable("there is no refresh-token")
    discovery = f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration"
    endpoint = parse(_Discovery, _document(_ask(settings, discovery))).token_endpoint
    form = {"grant_type": "refresh_token", "refresh_token": settings.refresh_token}
    basic = httpx2.BasicAuth(quote_plus(settings.client_id), quote_plus(settings.client_secret))
    response = _ask(settings, endpoint, form, basic)
    if not response.is_success:
        # Some issuers take the client only in the form.
        secret = {"client_secret": settings.client_secret} if settings.client_secret else {}
        response = _ask(settings, endpoint, {**form, "client_id": settings.client_id, **secret})
    return parse(_Tokens, _document(response))


@contextmanager
def _locked(kubeconfig: Path) -> Iterator[None]:
    """By the file that kubectl locks with."""
    lock = kubeconfig.with_name(f"{kubeconfig.name}.lock")
    for _ in range(_LOCK_TRIES):
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            time.sleep(_LOCK_PAUSE_SECONDS)
    else:
        raise SignInFailed(f"{lock} keeps a new id-token from being saved. Delete it if no kubectl runs.")
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


def _replace(path: Path, text: str) -> None:
    """In one step, so that no reader sees half a file."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        staged = Path(folder) / path.name
        staged.write_text(text, encoding="utf-8")
        shutil.copymode(path, staged)
        staged.replace(path)


class OidcSignIn:
    def __init__(self, settings: OidcSettings, source: Path, user_name: str, key_pair: bytes) -> None:
        self._id_token, self._key_pair = settings.id_token, key_pair
        self._source, self._user_name = source, user_name
        self._lock = threading.Lock()

    def credential(self, rejected: Credential | None = None) -> Credential:
        with self._lock:
            try:
                if not _is_fresh(self._id_token):
                    with _locked(self._source):
                        self._id_token = self._renew()
                return Credential(bearer(self._id_token), self._key_pair)
            except Unusable as error:
                raise SignInFailed(f"its id-token cannot be renewed ({error}). Sign in again.") from None
            except OSError as error:
                raise SignInFailed(
                    f"a new id-token cannot be saved in {self._source} ({error.strerror}). "
                    "Make the file and its folder writable."
                ) from None

    def _renew(self) -> str:
        # Read again, since another process may have renewed it by now.
        document = first_document(read_file(self._source))
        users = {dig(entry, "name"): entry for entry in dig(document, "users", default=[])}
        config = dig(users, self._user_name, "user", "auth-provider", "config", default={})
        settings = parse(OidcSettings, config)
        if _is_fresh(settings.id_token):
            return settings.id_token
        tokens = _refresh(settings)
        config["id-token"] = tokens.id_token
        config["refresh-token"] = tokens.refresh_token or settings.refresh_token
        _replace(self._source.resolve(), dump(document, sort_keys=False))
        return tokens.id_token
