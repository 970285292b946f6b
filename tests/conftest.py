import os

import pytest

from support.files import PLATFORM, Files, shared
from talos_tenants.spec.platform import PlatformFile
from talos_tenants_cli.sandbox import tools
from talos_tenants_cli.sandbox.cluster import Sandbox

pytest.register_assert_rewrite("support.project")
# Nothing but the fetching of tools may leave the machine.
os.environ.update(TALOS_TENANTS_OFFLINE="1", PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION="true")
# The last would have each of the many Python processes compile Pulumi again.
for inherited in ("PULUMI_ACCESS_TOKEN", "PULUMI_CONFIG_PASSPHRASE", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(inherited, None)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "engine":
            item.add_marker(pytest.mark.engine)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.fixture(scope="session")
def programs():
    return tools.programs(print)


@pytest.fixture(scope="session")
def sandboxes(tmp_path_factory):
    """Starts each kind of sandbox when a test first asks for it, on the real schemas."""
    started = {}

    def sandbox(name, cluster_api=False):
        if (name, cluster_api) not in started:
            crds, box = shared("crds"), Sandbox(tmp_path_factory.mktemp("sandbox"))
            started[name, cluster_api] = box
            box.up(PlatformFile.model_validate(PLATFORM), name, crds, print, cluster_api=cluster_api)
        return started[name, cluster_api]

    yield sandbox
    for box in started.values():
        box.down()


@pytest.fixture
def new_project(tmp_path_factory, sandboxes):
    from support.project import Project

    def project(tenant="acme", platform=PLATFORM, cluster_api=False, namespace=None):
        sandbox = sandboxes("dc1" if tenant == "acme" else "cozy", cluster_api)
        made.append(Project(tmp_path_factory.mktemp("project"), sandbox, tenant, platform, namespace))
        return made[-1]

    made = []
    yield project
    for each in made:
        each.release_stack_names()


@pytest.fixture
def project(new_project):
    return new_project()
