"""Finds a context, its cluster and its user among the files of KUBECONFIG."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from talos_tenants.live.connection.documents import Fields, Unusable, first_document, parse
from talos_tenants.live.connection.entries import Cluster, User, read_file
from talos_tenants.spec.problems import Code, listing, refuse
from talos_tenants.trees import Tree


class _Names(Fields):
    cluster: str = ""
    user: str = ""


class _Entry(Fields):
    """A cluster or user is judged only once it is chosen, so that a broken one spoils no other."""

    name: str = ""
    cluster: dict[str, Any] = Field(default_factory=dict)
    user: dict[str, Any] = Field(default_factory=dict)
    context: _Names | None = None


class _File(Fields):
    clusters: tuple[_Entry, ...] = ()
    users: tuple[_Entry, ...] = ()
    contexts: tuple[_Entry, ...] = ()


@dataclass(frozen=True)
class Context:
    name: str
    cluster: Cluster
    cluster_source: Path
    """The file of the entry. Relative paths start beside it."""
    user_name: str
    user: User
    user_source: Path


@contextmanager
def blaming(part: str, source: Path) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise refuse(
            f"{source} is not a whole kubeconfig: {part}{error}. Check it with `kubectl config view`."
        ) from None


_Section = dict[str, tuple[_Entry, Path]]


def _merge(section: _Section, entries: Iterable[_Entry], source: Path) -> None:
    """The first file to have a name gives the whole entry."""
    names: set[str] = set()
    for entry in entries:
        if entry.name in names:
            raise Unusable(f"it has the name {entry.name} twice")
        names.add(entry.name)
        section.setdefault(entry.name, (entry, source))


@dataclass
class _Merged:
    clusters: _Section = field(default_factory=dict)
    users: _Section = field(default_factory=dict)
    contexts: _Section = field(default_factory=dict)

    def add(self, document: Any, source: Path) -> None:
        file = parse(_File, document)
        _merge(self.clusters, file.clusters, source)
        _merge(self.users, file.users, source)
        _merge(self.contexts, file.contexts, source)

    def choose(self, name: str) -> Context:
        if name not in self.contexts:
            raise refuse(
                f"the kubeconfig has no context {name} (it has: {listing(self.contexts)}). "
                "Add it, or correct `context` in the platform file. The current context is never used.",
                code=Code.MANAGEMENT_CLUSTER,
            )
        entry, source = self.contexts[name]
        names = entry.context or _Names()
        with blaming(f"the context {name}: ", source):
            if names.cluster not in self.clusters:
                raise Unusable(f"there is no cluster {names.cluster}")
        entry, cluster_source = self.clusters[names.cluster]
        with blaming(f"the cluster {names.cluster}: ", cluster_source):
            cluster = parse(Cluster, entry.cluster)
        with blaming(f"the context {name}: ", source):
            # Without TLS no credentials are sent, so none are missed.
            if names.user and names.user not in self.users and cluster.server.startswith("https:"):
                raise Unusable(f"there is no user {names.user}")
        entry, user_source = self.users.get(names.user, (_Entry(), source))
        with blaming(f"the user {names.user}: ", user_source):
            return Context(name, cluster, cluster_source, names.user, parse(User, entry.user), user_source)


def find_context(name: str) -> Context:
    merged = _Merged()
    for given in filter(None, (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)):
        source = Path(given).expanduser().absolute()
        if os.access(source, os.F_OK):
            with blaming("", source):
                merged.add(first_document(read_file(source)), source)
    return merged.choose(name)


def current_context(kubeconfig: Tree) -> Context:
    """Only for a kubeconfig of our own making, because one can name programs to run and files to send."""
    merged, source = _Merged(), Path("kubeconfig").absolute()
    with blaming("", source):
        merged.add(kubeconfig, source)
    return merged.choose(kubeconfig["current-context"])
