"""Turns a kubeconfig's user into a source of credentials, and headers."""

from urllib.parse import quote

from talos_tenants.encoding import b64
from talos_tenants.live.connection.credentials import (
    Credential,
    CredentialSource,
    Fixed,
    TokenFile,
    bearer,
    key_pair,
)
from talos_tenants.live.connection.documents import Unusable, parse
from talos_tenants.live.connection.entries import User, inline_or_file
from talos_tenants.live.connection.exec_plugin import exec_plugin
from talos_tenants.live.connection.kubeconfig import Context
from talos_tenants.live.connection.oidc import OidcSettings, OidcSignIn

_LEGAL_IN_HEADER_NAMES = "!#$&'*+^`|"


def source_of(context: Context, authority: bytes) -> CredentialSource:
    """In kubectl's order of precedence."""
    user, folder, pair = context.user, context.user_source.parent, b""
    if user.certificate_data or user.certificate_file:
        pair = key_pair(
            inline_or_file("client-certificate", user.certificate_data, user.certificate_file, folder),
            inline_or_file("client-key", user.key_data, user.key_file, folder),
        )
    if user.token_file:
        return TokenFile(folder / user.token_file, Credential(bearer(user.token), pair))
    if user.token:
        return Fixed(Credential(bearer(user.token), pair))
    if user.username:
        return Fixed(Credential(f"Basic {b64(f'{user.username}:{user.password}')}", pair))
    if provider := user.auth_provider:
        if provider.name != "oidc":
            raise Unusable(f"kubectl has no auth-provider {provider.name}, so use your cloud's exec plugin")
        return OidcSignIn(parse(OidcSettings, provider.config), context.user_source, context.user_name, pair)
    if user.exec and not pair:
        return exec_plugin(user.exec, folder, context.cluster, authority)
    return Fixed(Credential(key_pair=pair))


def impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, _LEGAL_IN_HEADER_NAMES)}", value) for value in values]
    return [(name, value) for name, value in headers if value]
