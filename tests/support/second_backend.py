"""The Cluster API backend of the contributor's guide, for a provider that does not exist."""

import pytest

from support.docs import blocks
from talos_tenants.spec import backend_plugins

API = "infrastructure.example.org/v1"
GRANT = {"tenants.acme.backends.box-talos": {}}
POOL = {"replicas": 2, "backend": {"type": "box-talos", "cores": 2}}


def source():
    (block,) = blocks("CONTRIBUTING.md", "python")
    return block


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setattr(backend_plugins, "loaded", dict(backend_plugins.loaded))
    exec(source(), {"__name__": "box"})
