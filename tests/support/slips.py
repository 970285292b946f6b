"""Seeded slips in valid patches: the mistakes that people make in a machine config."""

import copy
import random
from typing import NamedTuple

from support.files import ROOT, read
from talos_tenants.trees import deep_merge, dig, walk

SKELETON = {
    "version": "v1alpha1",
    "machine": {"type": "worker", "token": "a.b", "ca": {"crt": "YQ=="}, "install": {"disk": "/dev/sda"}},
    "cluster": {
        "id": "a",
        "secret": "b",
        "controlPlane": {"endpoint": "https://api.example.org:6443"},
        "discovery": {"enabled": True},
    },
}
OTHER_TYPES = ["text", "5", "true", 5, 1.5, True, [], ["a"], [{"a": "b"}], {"a": "b"}]
OTHER_TEXTS = [
    "",
    "a b",
    "eth0",
    "192.0.2.1",
    "192.0.2.0/33",
    "0.0.0.0/0",
    "10",
    "5m",
    "1d",
    "10G",
    "10 gigs",
]
OTHER_NUMBERS = [-1, 0, 7, 300, 5000, 70000, 2**33]


class Slip(NamedTuple):
    kind: str
    """`key`, `type` or `value`."""
    path: tuple
    documents: list


def valid_patches(minor):
    by_minor = read(ROOT / "tests/fixtures/valid_patches.yaml")
    patches = [patch for since, group in by_minor.items() if int(since) <= minor for patch in group]
    return [{"apiVersion": "v1alpha1", **patch} if "kind" in patch else patch for patch in patches]


def documents_with(patch):
    return [SKELETON, patch] if "kind" in patch else [deep_merge(SKELETON, patch)]


def _misspelt(word, chance):
    at = chance.randrange(len(word))
    spellings = [word[:at] + word[at + 1 :], word[:at] + word[at] + word[at:], word + "s", word.swapcase()]
    return chance.choice([spelling for spelling in spellings if spelling not in ("", word)])


def _other_value(value, chance):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return chance.choice(OTHER_NUMBERS)
    return chance.choice([_misspelt(value, chance), chance.choice(OTHER_TEXTS)])


def slips(minor, count, seed):
    chance = random.Random(seed)
    places = [
        (patch, path)
        for patch in valid_patches(minor)
        for path, _ in walk(patch)
        if path and path not in (("kind",), ("machine",), ("cluster",))
    ]
    for _ in range(count):
        patch, path = chance.choice(places)
        patch, key = copy.deepcopy(patch), path[-1]
        parent = dig(patch, *path[:-1])
        kind, value = chance.choice(["key", "type", "value"]), parent[key]
        if kind == "key" and isinstance(key, str):
            parent[_misspelt(key, chance)] = parent.pop(key)
        elif kind != "value":
            kind = "type"
            parent[key] = chance.choice([other for other in OTHER_TYPES if type(other) is not type(value)])
        elif isinstance(value, dict | list) or chance.random() < 0.2:
            del parent[key]
        else:
            parent[key] = _other_value(value, chance)
        yield Slip(kind, (patch.get("kind", ""), *path), documents_with(patch))
