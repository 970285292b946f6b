"""Credentials from the program that a kubeconfig names."""

import base64
import json
import os
import shutil
import subprocess
import threading
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from talos_tenants.live.connection.credentials import Credential, SignInFailed, bearer, key_pair
from talos_tenants.live.connection.documents import Fields, Unusable, first_document, parse
from talos_tenants.live.connection.entries import Cluster, Exec
from talos_tenants.trees import Tree

_EXTENSION = "client.authentication.k8s.io/exec"


class _Status(Fields):
    token: str = ""
    certificate: str = Field("", alias="clientCertificateData")
    key: str = Field("", alias="clientKeyData")
    expiry: AwareDatetime | None = Field(None, alias="expirationTimestamp")


class _Output(Fields):
    api_version: str = Field(alias="apiVersion")
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: _Status


def _cluster_info(cluster: Cluster, authority: bytes) -> Tree:
    given = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure,
        "certificate-authority-data": base64.b64encode(authority).decode(),
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = next((each.extension for each in cluster.extensions if each.name == _EXTENSION), None)
    return {**{key: value for key, value in given.items() if value}, "config": config}


class ExecPlugin:
    def __init__(self, settings: Exec, command: str, cluster_info: Tree) -> None:
        self._settings, self._command, self._cluster_info = settings, command, cluster_info
        self._held: Credential | None = None
        self._expiry: datetime | None = None
        self._lock = threading.Lock()

    def credential(self, rejected: Credential | None = None) -> Credential:
        with self._lock:
            expired = self._expiry is not None and self._expiry < datetime.now(UTC)
            if self._held is None or self._held == rejected or expired:
                try:
                    self._held, self._expiry = self._read(self._run())
                except Unusable as error:
                    raise SignInFailed(
                        f"the plugin {self._command} printed no usable credential ({error}). "
                        "Update it, or correct the user's `exec`."
                    ) from None
            return self._held

    def _is_interactive(self) -> bool:
        if self._settings.interactive_mode == "Always" and not os.isatty(0):
            raise SignInFailed(
                f"the plugin {self._command} needs a terminal, and there is none. "
                "Sign in beforehand, and set its interactiveMode to IfAvailable."
            )
        return self._settings.interactive_mode != "Never" and os.isatty(0)

    def _run(self) -> bytes:
        settings, interactive = self._settings, self._is_interactive()
        # Looked up here, because subprocess would search the PATH of the plugin's own `env`.
        if not (program := shutil.which(self._command)):
            hint = " ".join(settings.install_hint.split()) or "Install it, or correct the user's `exec`."
            raise SignInFailed(f"the plugin {self._command} is missing or not executable. {hint}")
        spec: Tree = {"interactive": interactive}
        if settings.provide_cluster_info:
            spec["cluster"] = self._cluster_info
        info = {"apiVersion": settings.api_version, "kind": "ExecCredential", "spec": spec}
        own = {variable.name: variable.value for variable in settings.env}
        try:
            # Its stderr stays ours, since that is where it asks a person to sign in.
            result = subprocess.run(
                [program, *settings.args],
                env={**os.environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(info)},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=False,
            )
        except (OSError, ValueError) as error:
            raise SignInFailed(
                f"the plugin {self._command} does not start ({error}). "
                "Reinstall it, or correct the user's `exec`."
            ) from None
        if result.returncode:
            raise SignInFailed(
                f"the plugin {self._command} failed with exit code {result.returncode}. "
                "See what it printed, and sign in again."
            )
        return result.stdout

    def _read(self, printed: bytes) -> tuple[Credential, datetime | None]:
        output = parse(_Output, first_document(printed))
        status = output.status
        if output.api_version != self._settings.api_version:
            raise Unusable(f"its apiVersion is not {self._settings.api_version}")
        if bool(status.certificate) != bool(status.key):
            raise Unusable("it has only one of a certificate and its key")
        if not status.token and not status.certificate:
            raise Unusable("it has neither a token nor a certificate")
        pair = key_pair(status.certificate.encode(), status.key.encode())
        return Credential(bearer(status.token), pair), status.expiry


@cache
def _shared(settings: Exec, command: str, cluster_info: str) -> ExecPlugin:
    return ExecPlugin(settings, command, json.loads(cluster_info))


def exec_plugin(settings: Exec, folder: Path, cluster: Cluster, authority: bytes) -> ExecPlugin:
    """One for all connections of a process, so that a person signs in once."""
    command = os.path.normpath(folder / settings.command) if os.sep in settings.command else settings.command
    return _shared(settings, command, json.dumps(_cluster_info(cluster, authority)))
