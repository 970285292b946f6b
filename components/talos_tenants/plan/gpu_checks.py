"""Whether a pool's NVIDIA devices will reach its pods."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.backends.contract import Pool
from talos_tenants.spec.addons import Addons
from talos_tenants.spec.problems import Problem
from talos_tenants.talos import versions

_OPERATOR = "gpuOperator"
# The operator hands out devices through CDI, which Talos turns on from this release.
_FIRST_TALOS_MINOR_WITH_CDI = 13
_PLUGIN_CHARTS = ("gpu-operator", "hami", "nvidia-device-plugin", "nvidia-dra-driver-gpu")


def device_plugin_of(addons: Addons) -> str | None:
    if addons.gpu_operator.enabled:
        return _OPERATOR
    own = {chart.chart for chart in addons.charts.values() if chart.enabled is not False}
    return next((chart for chart in _PLUGIN_CHARTS if chart in own), None)


def gpu_problems(pool: Pool[Any]) -> Iterator[Problem]:
    """By the pool's extensions, which tell of NVIDIA devices on any backend."""
    cluster, talos = pool.cluster, pool.talos.version
    if not any("nvidia-container-toolkit" in name for name in pool.talos.extensions):
        return
    if cluster.device_plugin is None:
        message = (
            "no add-on offers this pool's GPUs to pods. "
            f"Enable cluster.addons.{_OPERATOR} in the stack {cluster.stack}, or install a device plugin."
        )
        # Never an error, since the tenant may have installed one by hand.
        yield Problem(pool.path, message, level="advisory")
    elif cluster.device_plugin == _OPERATOR and talos and versions.minor(talos) < _FIRST_TALOS_MINOR_WITH_CDI:
        message = (
            f"{_OPERATOR} needs Talos 1.{_FIRST_TALOS_MINOR_WITH_CDI} or later, and this pool has {talos}. "
            f"Raise it, to {versions.CURRENT_TALOS} for example."
        )
        yield cluster.behaviour.doubtful(pool.problem("talos.version", message))
