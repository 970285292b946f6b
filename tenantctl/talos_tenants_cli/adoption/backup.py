"""What `--undo` needs, kept in Secrets beside the cluster."""

import base64
import gzip
import json

from talos_tenants.live.client import SECRET
from talos_tenants.live.deployed import Deployed
from talos_tenants.manifests.objects import bare
from talos_tenants.trees import Tree
from talos_tenants.views.objects import ObjectView

_PART = 900_000
"""A Secret holds 1 MiB."""
_PART_COUNT = "talos-tenants.io/parts"


def _name(cluster: str, part: int) -> str:
    return f"{cluster}-adoption-{part}"


def save(deployed: Deployed, cluster: str, objects: list[Tree]) -> None:
    packed = gzip.compress(json.dumps(objects).encode())
    parts = [packed[start : start + _PART] for start in range(0, len(packed), _PART)]
    # The first is written last, so a backup that can be found is whole.
    for number in reversed(range(len(parts))):
        body = bare(
            *SECRET,
            _name(cluster, number),
            deployed.site.namespace,
            data={"part": base64.b64encode(parts[number]).decode()},
        )
        body["metadata"]["annotations"] = {_PART_COUNT: str(len(parts))}
        deployed.api.apply(body)


def _secrets(deployed: Deployed, cluster: str) -> list[Tree]:
    first = deployed.get(SECRET, _name(cluster, 0))
    count = int(ObjectView(first).annotations[_PART_COUNT]) if first else 0
    return list(filter(None, (deployed.get(SECRET, _name(cluster, number)) for number in range(count))))


def load(deployed: Deployed, cluster: str) -> list[Tree] | None:
    packed = b"".join(base64.b64decode(secret["data"]["part"]) for secret in _secrets(deployed, cluster))
    return list(json.loads(gzip.decompress(packed))) if packed else None


def discard(deployed: Deployed, cluster: str) -> None:
    for secret in _secrets(deployed, cluster):
        deployed.api.delete(secret)
