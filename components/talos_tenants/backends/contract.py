"""What a backend must say about its nodes. It is pure: resources are returned as data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, TypeVar

from talos_tenants.backends.models import BackendSettings, Grant, Location
from talos_tenants.late import Text
from talos_tenants.manifests.objects import POOL, Object, Stamp
from talos_tenants.spec.pool import PoolSettings
from talos_tenants.spec.problems import Problem
from talos_tenants.spec.records import ClusterRecord, PoolRecord
from talos_tenants.spec.site import Site
from talos_tenants.spec.talos import Layered
from talos_tenants.talos.patches import Documents
from talos_tenants.talos.reservations import Capacity
from talos_tenants.talos.schematic import Schematic
from talos_tenants.trees import Path, Tree

S = TypeVar("S", bound=BackendSettings)
Replacement = Literal["rolling", "new-machines", "by-hand"]
Configs = dict[str, Documents]
"""Machine configs by host, or under the empty name where a pool shares one."""


@dataclass(frozen=True)
class Pool(Generic[S]):
    """A pool with every inherited setting worked out."""

    name: str
    site: Site
    cluster: ClusterRecord
    settings: PoolSettings
    backend: S
    talos: Layered
    schematic: Schematic
    kubernetes_version: str
    location: Location | None = None
    owns_location: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.cluster.name}-{self.name}"

    @property
    def path(self) -> Path:
        return ("nodePools", self.name)

    @property
    def bounds(self) -> tuple[int, int]:
        scaling, replicas = self.settings.autoscaling, self.settings.replicas or 0
        return (scaling.min, scaling.max) if scaling else (replicas, replicas)

    @property
    def surge(self) -> int:
        surge = self.settings.rollout.max_surge
        return surge if isinstance(surge, int) else math.ceil(self.bounds[1] * int(surge[:-1]) / 100)

    @property
    def labels(self) -> dict[str, str]:
        return {
            **self.settings.labels,
            **{f"node-role.kubernetes.io/{role}": "" for role in self.settings.roles},
        }

    @property
    def credentials(self) -> tuple[str, str] | None:
        """The namespace and name of the location's Secret."""
        if self.location is None:
            return None
        return (
            self.location.credentials.namespace or self.site.namespace,
            self.location.credentials.secret_name,
        )

    def stamp(self) -> Stamp:
        stamp = Stamp(self.site, self.cluster.name, self.settings.moved_to)
        stamp.labels[POOL] = self.name
        return stamp

    def problem(self, path: str, message: str) -> Problem:
        return Problem((*self.path, *path.split(".")), message)


@dataclass(frozen=True, slots=True)
class Ref:
    """An output of an earlier cloud resource of the same pool."""

    key: str
    attribute: str


@dataclass(frozen=True)
class CloudResource:
    """A resource of a typed Pulumi SDK. One with the key `provider` serves those after it."""

    key: str
    type: str
    """The class's dotted path, like `pulumi_aws.ec2.LaunchTemplate`."""
    args: Tree
    ignore_changes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Machines:
    """What a backend makes for one pool."""

    spec: Tree
    """All that a node sees beside its config. A change to it replaces nodes, or reaches new ones."""
    objects: Sequence[Object] = ()
    images: Sequence[Object] = ()
    cloud: Sequence[CloudResource] = ()
    outputs: Tree = field(default_factory=dict)
    judged: Sequence[Object] = ()
    """Not applied, but shown to policy in place of an adopted object."""


class Backend(ABC, Generic[S]):
    type: ClassVar[str]
    settings: ClassVar[Any]
    """The model of a pool's `backend`: a subclass of `BackendSettings`."""
    location: ClassVar[Any] = None
    """The model of its locations, if it has any. Its settings then have a `location` field."""
    grant: ClassVar[Any] = Grant
    replacement: ClassVar[Replacement]
    external: ClassVar[bool] = True
    """Whether its nodes run outside the management cluster."""
    talos_mode: ClassVar[Literal["cloud", "metal"]] = "cloud"
    counted: ClassVar[bool] = True
    """Whether a pool takes `replicas` or `autoscaling`. If not, `bounds` must be written."""
    extra: ClassVar[str | None] = None
    """This package's optional extra that holds the cloud's SDK."""
    leaves_machines: ClassVar[bool] = False
    """Whether machines outlive a removed pool. If so, `count_machines` must be written."""

    def check(self, pool: Pool[S]) -> Iterable[Problem]:
        """What cannot work. The other methods are called only for a pool with no problem."""
        return ()

    def check_configs(self, pool: Pool[S], configs: Configs) -> Iterable[Problem]:
        return ()

    def bounds(self, pool: Pool[S]) -> tuple[int, int]:
        return pool.bounds

    def capacity(self, pool: Pool[S]) -> Capacity:
        return Capacity()

    def address_ranges(self, pool: Pool[S]) -> Iterable[str]:
        """The ranges of the nodes' own addresses, where they are known."""
        return [pool.location.node_cidr] if pool.location and pool.location.node_cidr else []

    def site_name(self, pool: Pool[S]) -> str:
        """Pools of one site may share a range."""
        return str(getattr(pool.backend, "location", ""))

    def unique_values(self, pool: Pool[S]) -> Iterable[tuple[str, str]]:
        """Settings whose values may stand only once in a cluster, each with words that name the value."""
        return ()

    @abstractmethod
    def config_layers(self, pool: Pool[S]) -> dict[str, Tree]:
        """A strategic merge patch over the system layer, keyed as `Configs` are."""

    @abstractmethod
    def machines(self, pool: Pool[S], configs: Configs) -> Machines: ...

    @abstractmethod
    def delivered_configs(self, pool: Pool[S], configs: Configs) -> Mapping[str, Text]:
        """Each config in the encoding that the machine's platform is handed."""

    def autoscalers(self, pools: Sequence[tuple[Pool[S], Configs]]) -> Sequence[Object]:
        """For all of one stack's pools of this backend."""
        return ()

    def count_machines(self, record: PoolRecord, namespace: str, credentials: Mapping[str, str]) -> int:
        """Asks the cloud. It is the one method that is not pure, and only `pulumi` calls it."""
        raise NotImplementedError
