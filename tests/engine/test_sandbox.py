"""What the stand-ins rest on."""

from talos_tenants.manifests.objects import bare


def test_a_watch_starts_on_a_kind_that_has_been_quiet(project):
    project.api.create(bare("v1", "ConfigMap", "a-later-write", project.namespace))
    assert next(project.api.watch(("kamaji.clastix.io/v1alpha1", "DataStore")))["type"] == "ADDED"
