"""A small client for plain objects, on lightkube's kubeconfig handling and transport."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx2
from lightkube import KubeConfig
from lightkube.config.client_adapter import Client, ConnectionParams
from lightkube.config.kubeconfig import SingleConfig
from lightkube.core.exceptions import ConfigError

from talos_tenants.late import unb64
from talos_tenants.manifests.objects import FIELD_MANAGER
from talos_tenants.spec.problems import Problem, Refused, listing, refuse
from talos_tenants.trees import Tree, dig

Kind = tuple[str, str]
"""An apiVersion and a kind."""

SECRET: Kind = ("v1", "Secret")
CONFIG_MAP: Kind = ("v1", "ConfigMap")
SERVICE: Kind = ("v1", "Service")
NAMESPACE: Kind = ("v1", "Namespace")
POD: Kind = ("v1", "Pod")
EVENT: Kind = ("v1", "Event")
DEPLOYMENT: Kind = ("apps/v1", "Deployment")


class ApiError(Refused):
    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__([Problem((), message, "management-cluster")])
        self.status, self.reason = status, reason


def plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith("y") and not name.endswith("ay"):
        return f"{name[:-1]}ies"
    return f"{name}es" if name.endswith("s") else f"{name}s"


def secret_data(secret: Tree) -> dict[str, str]:
    return {key: unb64(value) for key, value in dig(secret, "data", default={}).items()}


def _find_context(context: str) -> SingleConfig:
    """As kubectl does, over every file of KUBECONFIG."""
    paths = [
        Path(p).expanduser()
        for p in (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
        if p
    ]
    known: list[str] = []
    for path in filter(Path.is_file, paths):
        try:
            config = KubeConfig.from_file(path)
            if context in config.contexts and (found := config.get(context)):
                return found
        except (ConfigError, KeyError, TypeError, AttributeError):
            raise refuse(f"{path} is not a whole kubeconfig. Check it with `kubectl config view`.") from None
        known += config.contexts
    raise refuse(
        f"the kubeconfig has no context {context} (it has: {listing(known)}). "
        "Add it, or correct `context` in the "
        "platform file. The current context is never used.",
        rule="management-cluster",
    )


class Api:
    def __init__(self, config: SingleConfig) -> None:
        self.context = config.context_name
        self.http = Client(config, ConnectionParams(timeout=httpx2.Timeout(30)))

    @classmethod
    def connect(cls, context: str) -> "Api":
        return cls(_find_context(context))

    @staticmethod
    def path(kind: Kind, namespace: str | None = None, name: str | None = None) -> str:
        root = "/api/v1" if kind[0] == "v1" else f"/apis/{kind[0]}"
        return "/".join(
            [root, *(["namespaces", namespace] if namespace else []), plural(kind[1]), *filter(None, [name])]
        )

    def request(self, method: str, path: str, body: Any = None, media: str = "json", **params: str) -> Tree:
        try:
            response = self.http.request(
                method,
                path,
                params={key: value for key, value in params.items() if value},
                content=None if body is None else json.dumps(body),
                headers={"Content-Type": f"application/{media}", "Accept": "application/json"},
            )
        except (httpx2.HTTPError, ConfigError) as error:
            raise ApiError(
                0, f"the context {self.context} does not answer ({error}). Check it, and run again."
            ) from None
        is_json = response.headers.get("Content-Type", "").startswith("application/json")
        answer: Tree = response.json() if is_json else {}
        if response.status_code >= 400:
            reason = answer.get("message") or f"HTTP {response.status_code} for {path}"
            raise ApiError(
                response.status_code, f"{self.context} answered: {reason}. See `tenantctl doctor`.", reason
            )
        return answer

    def _unless_missing(self, method: str, path: str, body: Any = None, **params: str) -> Tree | None:
        try:
            return self.request(method, path, body, **params)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def get(self, kind: Kind, namespace: str | None, name: str) -> Tree | None:
        """None only when the server says that it is not there. Any other failure raises."""
        return self._unless_missing("GET", self.path(kind, namespace, name))

    def get_if_allowed(self, kind: Kind, namespace: str | None, name: str) -> Tree | None:
        """None also where this account may not look."""
        try:
            return self.get(kind, namespace, name)
        except ApiError as error:
            if error.status != 403:
                raise
            return None

    def items(self, kind: Kind, namespace: str | None = None, selector: str = "") -> list[Tree]:
        found = self._unless_missing("GET", self.path(kind, namespace), labelSelector=selector) or {}
        return [{"apiVersion": kind[0], "kind": kind[1], **item} for item in found.get("items", [])]

    def watch(self, kind: Kind, since: str = "0") -> Iterator[Tree]:
        # With no version, the server waits for its cache to catch up, which on etcd 3.4.16 times out.
        params = {"watch": "true", "resourceVersion": since}
        with self.http.stream("GET", self.path(kind), params=params, timeout=None) as response:
            yield from map(json.loads, filter(None, response.iter_lines()))

    def log(self, namespace: str, pod: str, container: str, **params: str) -> str:
        """Empty when there is none, or this account may not read it."""
        path = f"{self.path(POD, namespace, pod)}/log"
        try:
            response = self.http.get(path, params={"container": container, **params})
        except httpx2.HTTPError:
            return ""
        return response.text if response.status_code == 200 else ""

    def _address(self, body: Tree) -> str:
        metadata = body["metadata"]
        return self.path((body["apiVersion"], body["kind"]), metadata.get("namespace"), metadata["name"])

    def create(self, body: Tree) -> Tree:
        return self.request(
            "POST", self.path((body["apiVersion"], body["kind"]), dig(body, "metadata", "namespace")), body
        )

    def apply(self, body: Tree, manager: str = FIELD_MANAGER) -> Tree:
        return self.request(
            "PATCH", self._address(body), body, "apply-patch+yaml", fieldManager=manager, force="true"
        )

    def patch(self, body: Tree, patch: Tree, subresource: str = "", manager: str = FIELD_MANAGER) -> Tree:
        path = f"{self._address(body)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, patch, "merge-patch+json", fieldManager=manager)

    def update(self, body: Tree, change: Callable[[Tree], None]) -> None:
        """For an account that may update and not patch. An object that has gone is left at that."""
        for attempts_left in reversed(range(5)):
            if (live := self._unless_missing("GET", self._address(body))) is None:
                return
            change(live)
            try:
                self._unless_missing("PUT", self._address(body), live)
            except ApiError as error:
                if error.status != 409 or not attempts_left:
                    raise
            else:
                return

    def delete(self, body: Tree, propagation: str = "Background") -> None:
        self._unless_missing("DELETE", self._address(body), {"propagationPolicy": propagation})

    def may(self, verb: str, group: str, resource: str, namespace: str) -> bool:
        attributes = {"verb": verb, "group": group, "resource": resource, "namespace": namespace}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
        return bool(self.create({**review, "spec": {"resourceAttributes": attributes}})["status"]["allowed"])
