"""Helm values that would not reach their chart as they are written."""

from collections.abc import Iterator

from talos_tenants.manifests import helm_values
from talos_tenants.manifests.addon_charts import Upstream
from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.addons import active_releases, built_in
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.spec.editions import Edition
from talos_tenants.spec.problems import Problem
from talos_tenants.spec.references import with_slots
from talos_tenants.trees import TreePath

_PATH = ("cluster", "addons")


def _problems(path: TreePath, written: object, edition: Edition) -> Iterator[Problem]:
    if not isinstance(values := with_slots(written), dict):
        yield Problem(path, "must be a map of the chart's values. A fromSecret goes under one of its keys.")
        return
    for inner in helm_values.lost_nulls(values, edition):
        message = (
            "in edition 1 a null never reaches Helm, so the chart's default stays. "
            "Raise cluster.edition to remove that default, or write a value."
        )
        yield Problem((*path, *inner), message, level="advisory")
    for inner in helm_values.rounded_numbers(values):
        message = "Pulumi and Helm round a number this large. Put it in quotes."
        yield edition.doubtful(Problem((*path, *inner), message))


def _by_release(context: AddonContext) -> Iterator[tuple[TreePath, object]]:
    packaging = profile_of(context.site).packaging
    for key, addon in built_in(context.settings).items():
        for release in active_releases(context).values() if addon.values else ():
            if not release.takes_values_of(key):
                continue
            chart, path = release.chart(packaging), (*_PATH, key, "values")
            if not (isinstance(chart, Upstream) and chart.key):
                yield path, addon.values
            elif (section := addon.values.get(chart.key)) is not None:
                yield (*path, chart.key), section
    for name, own in context.settings.charts.items():
        if own.values and own.enabled is not False:
            yield (*_PATH, "charts", name, "values"), own.values


def chart_value_problems(context: AddonContext) -> Iterator[Problem]:
    for path, values in _by_release(context):
        yield from _problems(path, values, context.cluster.behaviour)
