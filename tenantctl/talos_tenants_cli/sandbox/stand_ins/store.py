"""The management cluster's objects as the stand-ins see them: watched, and written only on a change."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from talos_tenants.encoding import digest
from talos_tenants.live.client import Api, ApiError
from talos_tenants.trees import Tree, compact, dig
from talos_tenants.views.objects import Kind

MANAGER = "stand-in"


class NotYet(Exception):
    """Something that this object waits for is not there. It is tried again shortly."""


def name_of(body: Tree) -> str:
    return str(body["metadata"]["name"])


def namespace_of(body: Tree) -> str:
    return str(body["metadata"].get("namespace", ""))


def labels_of(body: Tree | None) -> dict[str, str]:
    return dict(dig(body, "metadata", "labels", default={}))


def is_deleted(body: Tree) -> bool:
    return "deletionTimestamp" in body["metadata"]


def owner_reference(owner: Tree, *, controller: bool = True) -> Tree:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return reference | ({"controller": True, "blockOwnerDeletion": True} if controller else {})


def condition(kind: str, holds: bool, message: str = "stand-in", **more: Any) -> Tree:
    return {
        "type": kind,
        "status": str(holds),
        "reason": "StandIn",
        "message": message,
        "lastTransitionTime": "2026-01-01T00:00:00Z",
        **more,
    }


def _version(metadata: Tree) -> int:
    return int(metadata.get("resourceVersion", 0))


class Store:
    def __init__(self, connect: Callable[[], Api], kinds: Mapping[str, Kind]) -> None:
        self.api, self.kinds, self._connect = connect(), kinds, connect
        self._objects: dict[tuple[str, str], dict[str, Tree]] = {}
        self._written: dict[tuple[str, str], str] = {}
        self._first_seen: dict[str, float] = {}
        self._ended: set[str] = set()
        self._changed: set[str] = set()
        self._lock = threading.Condition()

    def watch(self) -> None:
        """Returns once every kind has been read."""
        read = [threading.Event() for _ in self.kinds]
        for kind, event in zip(self.kinds.values(), read, strict=True):
            threading.Thread(target=self._follow, args=(kind, event), daemon=True).start()
        for event in read:
            event.wait()

    def _follow(self, kind: Kind, read: threading.Event) -> None:
        api = self._connect()
        while True:
            try:
                found = api.request("GET", api.path(kind), resourceVersion="0")
                self._replace(kind, found["items"])
                read.set()
                for event in api.watch(kind, found["metadata"]["resourceVersion"]):
                    if event["type"] == "ERROR":
                        break
                    self._keep(event["object"], gone=event["type"] == "DELETED")
            except Exception:  # The API server may be restarting.
                time.sleep(0.5)

    def _replace(self, kind: Kind, items: Iterable[Tree]) -> None:
        with self._lock:
            for key in [key for key in self._objects if key[0] == kind[1]]:
                del self._objects[key]
                self._changed.add(key[1])
            for item in items:
                self._keep({"apiVersion": kind[0], "kind": kind[1], **item})

    def _keep(self, body: Tree, *, gone: bool = False) -> Tree:
        with self._lock:
            objects = self._objects.setdefault((body["kind"], namespace_of(body)), {})
            known, uid = dig(objects, name_of(body), "metadata", default={}), body["metadata"]["uid"]
            # The answer to a write may arrive after the watch has told of a later change, or of the end.
            if gone:
                self._ended.add(uid)
                if known.get("uid") == uid:
                    del objects[name_of(body)]
            elif uid not in self._ended and _version(body["metadata"]) >= _version(known):
                objects[name_of(body)] = body
            self._changed.add(name_of(body) if body["kind"] == "Namespace" else namespace_of(body))
            self._lock.notify()
        return body

    def changed_namespaces(self, seconds: float) -> set[str]:
        with self._lock:
            self._lock.wait_for(lambda: self._changed, seconds)
            changed, self._changed = self._changed, set()
        return changed

    def get(self, kind: str, namespace: str, name: str) -> Tree | None:
        return self._objects.get((kind, namespace), {}).get(name)

    def items(self, kind: str, namespace: str, labels: Mapping[str, str] | None = None) -> list[Tree]:
        with self._lock:
            found = list(self._objects.get((kind, namespace), {}).values())
        return [item for item in found if (labels or {}).items() <= labels_of(item).items()]

    def beside(self, near: Tree, kind: str, name: str) -> Tree | None:
        return self.get(kind, namespace_of(near), name)

    def need(self, near: Tree, kind: str, name: str) -> Tree:
        if (found := self.beside(near, kind, name)) is None:
            raise NotYet
        return found

    def age(self, body: Tree, task: str = "") -> float:
        """Seconds since a stand-in first asked, for this object and task."""
        now = time.monotonic()
        return now - self._first_seen.setdefault(body["metadata"]["uid"] + task, now)

    def new(self, near: Tree, kind: str, name: str, labels: Mapping[str, str], **content: Any) -> Tree:
        metadata = compact({"name": name, "namespace": namespace_of(near), "labels": dict(labels)})
        return {"apiVersion": self.kinds[kind][0], "kind": kind, "metadata": metadata, **content}

    def child(self, owner: Tree, kind: str, name: str, labels: Mapping[str, str], **content: Any) -> Tree:
        body = self.new(owner, kind, name, labels, **content)
        body["metadata"]["ownerReferences"] = [owner_reference(owner)]
        return body

    def _is_written(self, live: Tree, part: str, content: Tree) -> bool:
        return self._written.get((live["metadata"]["uid"], part)) == digest(content)

    def _note(self, live: Tree, part: str, content: Tree) -> Tree:
        self._written[live["metadata"]["uid"], part] = digest(content)
        return self._keep(live)

    def apply(self, body: Tree) -> Tree:
        live = self.beside(body, body["kind"], name_of(body))
        if live and (is_deleted(live) or self._is_written(live, "body", body)):
            return live
        return self._note(self.api.apply(body, MANAGER), "body", body)

    def create(self, body: Tree) -> Tree:
        """Unless it is there."""
        return self.beside(body, body["kind"], name_of(body)) or self._keep(self.api.create(body))

    def patch(self, live: Tree, patch: Tree) -> Tree:
        """Only onto the version that was read, so that nothing is decided on stale facts."""
        version = {"resourceVersion": live["metadata"]["resourceVersion"]}
        guarded = {**patch, "metadata": {**patch.get("metadata", {}), **version}}
        try:
            return self._keep(self.api.patch(live, guarded, manager=MANAGER))
        except ApiError as error:
            if error.status in (404, 409):
                raise NotYet from None
            raise

    def set_status(self, live: Tree, status: Tree) -> Tree:
        if self._is_written(live, "status", status):
            return live
        return self._note(self.api.patch(live, {"status": status}, "status", MANAGER), "status", status)

    def delete(self, live: Tree) -> None:
        if not is_deleted(live):
            self.api.delete(live)

    def claim(self, live: Tree, finalizers: Iterable[str] = (), owner: Tree | None = None) -> Tree:
        """Adds finalizers and an owner reference, where they are missing."""
        metadata, additions = live["metadata"], {}
        held, owners = metadata.get("finalizers", []), metadata.get("ownerReferences", [])
        if missing := [name for name in finalizers if name not in held]:
            additions["finalizers"] = [*held, *missing]
        if owner and all(other["uid"] != owner["uid"] for other in owners):
            additions["ownerReferences"] = [*owners, owner]
        return self.patch(live, {"metadata": additions}) if additions else live

    def release(self, live: Tree, *finalizers: str) -> None:
        held = live["metadata"].get("finalizers", [])
        if (left := [name for name in held if name not in finalizers]) != held:
            self.patch(live, {"metadata": {"finalizers": left}})
