"""Our own validation of machine configs, held to the real talosctl and to Talos's schemas."""

import copy
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.files import shared
from support.slips import documents_with, slips, valid_patches
from support.talos import talosctl
from talos_tenants.talos.validation import Reader, config_faults
from talos_tenants.talos.validation.kinds import DOCUMENTS, KINDS_OF_1_14, SHARED_ADDRESS_KINDS
from talos_tenants.talos.validation.main_document import MAIN_DOCUMENT
from talos_tenants.talos.validation.shapes import Changed, Checked, ListOf, MapOf, Required, Since
from talos_tenants.trees import dig, walk
from talos_tenants.yaml_text import dump_all

SLIPS = int(os.environ.get("TALOS_TENANTS_TEST_SLIPS", "250"))
TALOSCTL = Reader("v1.12.6", installs=True)
SCHEMAS = {"v1.12.11": "v1.12.11", "v1.13.9": "v1.13.9", "v1.14.0": "v1.14.0-rc.1"}


def refused_by_talosctl(programs, folder, configs):
    def is_refused(number):
        (path := folder / f"{number}.yaml").write_text(dump_all(configs[number]))
        return talosctl(programs, "validate", "--mode", "metal", "--config", path).returncode != 0

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(is_refused, range(len(configs))))


def test_each_patch_is_valid_from_its_minor_on():
    for minor, release in ((12, "v1.12.3"), (13, "v1.13.0"), (14, "v1.14.0")):
        for patch in valid_patches(14):
            faults = config_faults(documents_with(patch), Reader(release, installs=True))
            assert bool(faults) == (patch not in valid_patches(minor)), (release, patch)


def test_talosctl_takes_the_patches_of_its_minor_and_no_later_one(programs, tmp_path):
    patches = valid_patches(14)
    refused = refused_by_talosctl(programs, tmp_path, [*map(documents_with, patches)])
    assert [patch for patch, no in zip(patches, refused, strict=True) if not no] == valid_patches(12)


def is_dropped_in_silence(slip):
    """Talos 1.12 cuts a fraction off, and takes [] for an empty MAC address. We refuse both."""
    value = dig(slip.documents[-1], *slip.path[1:])
    return value == 1.5 or (value == [] and slip.path[-1] in ("hardwareAddr", "duidRaw"))


def test_slips_get_talosctls_verdict(programs, tmp_path):
    tried = list(slips(12, SLIPS, seed=15))
    theirs = refused_by_talosctl(programs, tmp_path, [slip.documents for slip in tried])
    differing = [
        slip
        for slip, refused in zip(tried, theirs, strict=True)
        if bool(config_faults(slip.documents, TALOSCTL)) != refused
        and (refused or not is_dropped_in_silence(slip))
    ]
    counts = Counter(slip.kind for slip in tried)
    print(f"tried {counts}, refused {sum(theirs)}, differing {Counter(slip.kind for slip in differing)}")
    assert SLIPS / 2 < sum(theirs) < SLIPS * 0.9
    assert [slip for slip in differing if slip.kind != "value"] == []
    assert len(differing) <= 0.05 * counts["value"], differing


def test_an_empty_item_of_a_list_is_refused_wherever_talosctl_fails_on_it(programs, tmp_path):
    configs = {}
    for patch in valid_patches(12):
        for path in (path for path, value in walk(patch) if isinstance(value, list)):
            dig(slipped := copy.deepcopy(patch), *path).append(None)
            place = (patch.get("kind"), *(step for step in path if isinstance(step, str)))
            configs.setdefault(place, documents_with(slipped))
    theirs = dict(zip(configs, refused_by_talosctl(programs, tmp_path, [*configs.values()]), strict=True))
    assert sum(theirs.values()) >= 5
    assert [place for place in configs if theirs[place] and not config_faults(configs[place], TALOSCTL)] == []


RUNTIME_SPECS = [
    {"process": {"rlimits": [{"type": "RLIMIT_NOFILE", "hard": 1024, "soft": 1024}], "other": 1}},
    {"process": {"rlimits": [{"hard": "1024"}]}},
    {"process": {"rlimits": [{"hard": -1}]}},
    {"process": {"Rlimits": {"hard": 1}}},
    {"process": {"env": [1]}},
    {"process": {"noNewPrivileges": "yes"}},
    {"linux": {"sysctl": {"a": 1}}},
    {"linux": {"sysctl": {"a": "1"}, "resources": {"pids": {"limit": -1}}}},
    {"linux": {"seccomp": {"syscalls": [{"names": "a"}]}}},
    {"mounts": [{"destination": "/a", "options": ["ro"]}, None]},
    {"hooks": {"prestart": [{"timeout": 1.5}]}},
]


def test_the_runtimes_spec_gets_talosctls_verdict(programs, tmp_path):
    configs = [documents_with({"machine": {"baseRuntimeSpecOverrides": spec}}) for spec in RUNTIME_SPECS]
    ours = [bool(config_faults(config, TALOSCTL)) for config in configs]
    assert ours == refused_by_talosctl(programs, tmp_path, configs)


def our_fields(shape, reader, path=()):
    """Each field's path, with `*` for a list's items and a map's entries."""
    match shape:
        case Since() if reader.lacks(shape):
            return set()
        case Since() | Required() | Checked():
            return our_fields(shape.shape, reader, path)
        case Changed():
            return our_fields(
                shape.after if reader.is_at_least(shape.release) else shape.before, reader, path
            )
        case ListOf():
            return {path} | our_fields(shape.item, reader, (*path, "*"))
        case MapOf():
            return {path} | our_fields(shape.value, reader, (*path, "*"))
        case dict():
            return {path}.union(*(our_fields(inner, reader, (*path, key)) for key, inner in shape.items()))
    return {path}


def their_fields(node, definitions, path=()):
    if "$ref" in node:
        return their_fields(definitions[node["$ref"].rpartition("/")[2]], definitions, path)
    children = list(node.get("properties", {}).items())
    children += [
        ("*", inner) for inner in (node.get("items"), *node.get("patternProperties", {}).values()) if inner
    ]
    return {path}.union(*(their_fields(inner, definitions, (*path, key)) for key, inner in children))


def schema_fields(release):
    schema = json.loads(shared("reference", "talos-schemas", f"{SCHEMAS[release]}.json").read_text())
    definitions = schema["$defs"]
    roots = [definitions[entry["$ref"].rpartition("/")[2]] for entry in schema["oneOf"]]
    fields = {
        dig(root, "properties", "kind", "enum", 0, default=""): their_fields(root, definitions)
        - {("apiVersion",), ("kind",)}
        for root in roots
    }
    fields["KubeSpanEndpointsConfig"] = fields.pop("KubeSpanEndpoints")  # The schemas misname it.
    return fields


FENCED = ("ca", "acceptedCAs", "aggregatorCA", "serviceAccount", "etcd", "kubernetesTalosAPIAccess", "vip")
WRONG_IN_THE_SCHEMAS = {("clientIdentity", "crt"), ("clientIdentity", "cert")}
"""Talos reads `cert`, and its schemas say so only from 1.14."""


@pytest.mark.parametrize("release", SCHEMAS)
def test_every_kind_and_field_of_the_schema_is_known(release):
    theirs = schema_fields(release)
    assert theirs.keys() <= {"", *DOCUMENTS, *SHARED_ADDRESS_KINDS, *KINDS_OF_1_14}
    for kind, shape in {"": MAIN_DOCUMENT, **DOCUMENTS}.items():
        unknown = theirs.get(kind, set()) - our_fields(shape, Reader(release)) - WRONG_IN_THE_SCHEMAS
        unread = [
            path
            for path in unknown
            if set(path[:-1]) & set(FENCED) or path[:2] == ("cluster", "controlPlane")
        ]
        assert sorted(unknown.difference(unread)) == [], kind


@pytest.mark.parametrize("release", SCHEMAS)
def test_no_document_has_a_field_that_the_schema_lacks(release):
    """The main document is left out: the schemas omit its deprecated fields, which Talos still reads."""
    theirs = schema_fields(release)
    for kind, shape in DOCUMENTS.items():
        if kind != "ImageVerificationConfig" or kind in theirs:  # The 1.13 schema forgets it.
            ours = our_fields(shape, Reader(release)) - WRONG_IN_THE_SCHEMAS
            assert sorted(path for path in ours - theirs.get(kind, set()) if path[-1:] != ("*",)) == [], kind
