"""A kubeconfig's clusters and users, and the combinations that kubectl refuses."""

import base64
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from talos_tenants.live.connection.documents import Fields, Unusable

_V1 = "client.authentication.k8s.io/v1"


def _decode(data: bytes) -> bytes:
    return base64.b64decode(b"".join(data.split()), validate=True)


Base64 = Annotated[bytes, AfterValidator(_decode)]


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Unusable(f"{path} cannot be read ({error.strerror})") from None


def inline_or_file(field: str, inline: bytes, file: str, folder: Path) -> bytes:
    if inline and file:
        raise Unusable(f"{field} and {field}-data exclude each other")
    try:
        return read_file(folder / file) if file else inline
    except Unusable as error:
        raise Unusable(f"{field}: {error}") from None


class Extension(Fields):
    name: str = ""
    extension: Any = None


class Cluster(Fields):
    server: str
    tls_server_name: str = Field("", alias="tls-server-name")
    insecure: bool = Field(False, alias="insecure-skip-tls-verify")
    authority_file: str = Field("", alias="certificate-authority")
    authority_data: Base64 = Field(b"", alias="certificate-authority-data")
    proxy_url: str = Field("", alias="proxy-url")
    disable_compression: bool = Field(False, alias="disable-compression")
    extensions: tuple[Extension, ...] = ()


class Variable(Fields):
    name: str
    value: str = ""


class Exec(Fields):
    api_version: Literal["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"] = Field(
        alias="apiVersion"
    )
    command: str
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = Field(
        "IfAvailable", alias="interactiveMode"
    )

    @model_validator(mode="after")
    def _v1_has_a_mode(self) -> Self:
        if self.api_version == _V1 and "interactive_mode" not in self.model_fields_set:
            raise ValueError(f"{_V1} needs an interactiveMode")
        return self


class AuthProvider(Fields):
    name: str
    config: dict[str, Any] = Field(default_factory=dict)


class User(Fields):
    certificate_file: str = Field("", alias="client-certificate")
    certificate_data: Base64 = Field(b"", alias="client-certificate-data")
    key_file: str = Field("", alias="client-key")
    key_data: Base64 = Field(b"", alias="client-key-data")
    token: str = ""
    token_file: str = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = Field("", alias="as")
    as_uid: str = Field("", alias="as-uid")
    as_groups: tuple[str, ...] = Field((), alias="as-groups")
    as_extra: dict[str, tuple[str, ...]] = Field(default_factory=dict, alias="as-user-extra")
    exec: Exec | None = None
    auth_provider: AuthProvider | None = Field(None, alias="auth-provider")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.token or self.token_file) and (self.username or self.password):
            raise ValueError("token and username exclude each other")
        if self.exec and self.auth_provider:
            raise ValueError("exec and auth-provider exclude each other")
        if (self.certificate_file or self.certificate_data) and not (self.key_file or self.key_data):
            raise ValueError("a client certificate needs client-key or client-key-data")
        if (self.as_uid or self.as_groups or self.as_extra) and not self.as_user:
            raise ValueError("as-uid, as-groups and as-user-extra need `as`")
        return self
