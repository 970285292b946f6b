"""A stack's config, as a Pulumi stack file holds it."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from talos_tenants.encoding import digest
from talos_tenants.spec.backend_unions import AnyLocation
from talos_tenants.spec.cluster import ClusterRef, ClusterSettings
from talos_tenants.spec.encryption import ENCRYPTION_KEYS, Encryption
from talos_tenants.spec.fields import NESTED, REFUSED, Model, Name, setting
from talos_tenants.spec.pool import PoolSettings
from talos_tenants.spec.problems import Problem, suggestion
from talos_tenants.spec.reach import PARTS, shared
from talos_tenants.spec.references import set_command
from talos_tenants.spec.validation import validate
from talos_tenants.spec.yaml_file import CONFIG_PREFIX
from talos_tenants.trees import Tree, TreePath, walk

MAX_POOLS = 1000
SEEDS = ("seed", "nextSeed")
_FILE_KEYS = ("config", "environment", *ENCRYPTION_KEYS)


class StackSettings(Model):
    cluster: ClusterSettings | None = setting(None, "The control plane that this stack owns.", NESTED, PARTS)
    cluster_ref: ClusterRef | None = setting(None, "Or a cluster that its pools join.", REFUSED, PARTS)
    node_pools: dict[Name, PoolSettings] = setting(dict, "By name. A new name is a new pool.", NESTED, PARTS)
    locations: dict[Name, AnyLocation] = setting(dict, "The tenant's own cloud accounts.", NESTED, PARTS)
    management_cluster: Name | None = setting(
        None,
        "Makes this the platform's stack for it. Only `diff` sees it change.",
        REFUSED,
        shared("the whole management cluster", "platform-stack-allowed"),
    )


@dataclass(frozen=True)
class StackConfig:
    """A stack's config, with its secrets set apart."""

    settings: Tree
    secrets: dict[str, str] = field(default_factory=dict)
    """A hash of each ciphertext, by key: `seed`, `nextSeed` or `secrets.NAME`."""
    foreign: tuple[str, ...] = ()
    """Keys of other packages, and `environment`."""
    problems: tuple[Problem, ...] = ()
    encryption: Encryption = field(default_factory=Encryption)

    @cached_property
    def validated(self) -> tuple[StackSettings | None, list[Problem]]:
        return validate(StackSettings, self.settings)


def _is_encrypted(value: Any) -> bool:
    return isinstance(value, dict) and list(value) == ["secure"]


def _plain_text(path: TreePath) -> Problem:
    command = set_command(str(path[1])) if len(path) > 1 else f"pulumi config set --secret {path[0]}"
    return Problem(path, f"is stored in plain text. Treat it as leaked, and set a new one with `{command}`.")


def _structured(value: Any) -> Any:
    """`pulumi config set` stores a map given as JSON as text, and programs read either."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value
    return value


def read_config(document: Any) -> StackConfig:
    document = document or {}
    if not isinstance(document, dict) or not isinstance(config := document.get("config") or {}, dict):
        return StackConfig({}, problems=(Problem((), "a stack file is a map with `config:` at its top."),))
    problems = [
        Problem((key,), f"Pulumi ignores this key. Indent it under `config:`. {suggestion(key, _FILE_KEYS)}")
        for key in document
        if key not in _FILE_KEYS
    ]
    foreign = ["environment"] if document.get("environment") else []
    own: Tree = {}
    for key, value in config.items():
        name = re.sub(rf"^{CONFIG_PREFIX}(config:)?", "", key)
        if ":" in name:
            foreign.append(key)
        elif name in own:
            problems.append(Problem((name,), f"is set both with and without `{CONFIG_PREFIX}`. Keep one."))
        else:
            own[name] = value

    stored: dict[TreePath, Any] = {(name,): own.pop(name) for name in SEEDS if name in own}
    named = own.pop("secrets", None) or {}
    if isinstance(named, dict) and not _is_encrypted(named):
        stored |= {("secrets", name): value for name, value in named.items()}
    else:
        message = "must be a map. Set each with `pulumi config set --secret --path secrets.NAME`."
        problems.append(Problem(("secrets",), message))
    problems += [_plain_text(path) for path, value in stored.items() if not _is_encrypted(value)]

    own = {name: _structured(value) for name, value in own.items()}
    message = "an encrypted value here would hide the whole map. Put it in `secrets` and use fromSecret."
    problems += [Problem(path, message) for path, value in walk(own) if _is_encrypted(value)]
    pools = own.get("nodePools")
    if isinstance(pools, dict) and len(pools) > MAX_POOLS:
        message = f"a stack holds at most {MAX_POOLS} pools. Move some to stacks with clusterRef."
        return StackConfig({}, problems=(Problem(("nodePools",), message),))
    secrets = {".".join(map(str, path)): digest(value) for path, value in stored.items()}
    return StackConfig(own, secrets, tuple(foreign), tuple(problems), Encryption.of(document))
