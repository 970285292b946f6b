from functools import partial

import pytest

from support.kubeconfigs import list_with_api, list_with_kubectl, workstation


@pytest.fixture
def station(programs, tmp_path, monkeypatch):
    """After `programs`, which are looked for under the real home folder."""
    with workstation(tmp_path, monkeypatch) as made:
        yield made


@pytest.fixture(params=["kubectl", "api"])
def list_namespaces(request, programs, station):
    """Runs a test once with each client, so that kubectl vouches for what the test expects."""
    return partial(list_with_kubectl, programs) if request.param == "kubectl" else list_with_api
