"""Flags, and pairs of settings, that the kubelet refuses to start with. talosctl reads neither."""

import re
from collections.abc import Iterator

from talos_tenants.talos.guard import kubelet_may_set
from talos_tenants.talos.hazards import Certainty, Hazard
from talos_tenants.talos.validation.shapes import is_unknown_offline
from talos_tenants.talos.validation.values import as_text, seconds_of
from talos_tenants.trees import Tree, TreePath, dig

_Finding = tuple[TreePath, str]
_OLDER_LABELS = (
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
)
"""The kubelet still takes these by a flag."""
_HIGH, _LOW = "imageGCHighThresholdPercent", "imageGCLowThresholdPercent"
_GRACE, _CRITICAL_GRACE = "shutdownGracePeriod", "shutdownGracePeriodCriticalPods"


def _flag_findings(flags: Tree) -> Iterator[_Finding]:
    for name in flags:
        if not re.fullmatch(r"[a-z][-a-z0-9_]*", name):
            yield (name,), "the kubelet has no such flag. Write it with no dashes before it, like max-pods."
    written = flags.get("node-labels")
    for labels in written if isinstance(written, list) else [written]:
        for label in labels.split(",") if isinstance(labels, str) else ():
            name = label.partition("=")[0].strip()
            if not (kubelet_may_set(name) or name in _OLDER_LABELS):
                yield (
                    ("node-labels",),
                    f"the kubelet refuses the label {name}. Use the pool's labels or roles.",
                )


def _threshold_findings(config: Tree) -> Iterator[_Finding]:
    high, low = config.get(_HIGH, 85), config.get(_LOW, 80)
    if low >= high and _HIGH in config:
        yield (_HIGH,), f"must be above {_LOW}, which is {low}. Raise it, or lower that."
    elif low >= high:
        yield (_LOW,), f"must be below {_HIGH}, which is {high}. Lower it, or raise that."


def _eviction_findings(config: Tree) -> Iterator[_Finding]:
    for signal, threshold in config.get("evictionSoft", {}).items():
        is_off = threshold in ("0%", "100%")
        if not is_off and signal not in config.get("evictionSoftGracePeriod", {}):
            yield ("evictionSoft", signal), "needs an entry in evictionSoftGracePeriod. Add one."


def _pull_findings(config: Tree) -> Iterator[_Finding]:
    if config.get("serializeImagePulls") and config.get("maxParallelImagePulls", 1) > 1:
        yield ("maxParallelImagePulls",), "cannot be above 1 while serializeImagePulls is true. Remove one."


def _shutdown_findings(config: Tree) -> Iterator[_Finding]:
    """The defaults are those of Talos."""
    if _GRACE not in config and _CRITICAL_GRACE not in config:
        return
    grace, critical = config.get(_GRACE, "30s"), config.get(_CRITICAL_GRACE, "10s")
    is_off = dig(config, "featureGates", "GracefulNodeShutdown") is False
    if is_off or is_unknown_offline(grace) or is_unknown_offline(critical):
        return
    if seconds_of(critical) > seconds_of(grace) and _GRACE in config:
        yield (_GRACE,), f"must be at least {_CRITICAL_GRACE}, which is {as_text(critical)}. Change either."
    elif seconds_of(critical) > seconds_of(grace):
        yield (_CRITICAL_GRACE,), f"must be at most {_GRACE}, which is {grace}. Change either."


_FINDINGS_BY_FLAGS = {
    ("image-gc-high-threshold", "image-gc-low-threshold"): _threshold_findings,
    ("eviction-soft", "eviction-soft-grace-period"): _eviction_findings,
    ("serialize-image-pulls",): _pull_findings,
    (): _shutdown_findings,
}
"""Any of these flags overrules the config, which then proves nothing."""


def kubelet_hazards(main: Tree) -> Iterator[Hazard]:
    """Of a config whose types are right."""
    here: TreePath = (0, "machine", "kubelet")
    flags, config = (dig(main, "machine", "kubelet", key, default={}) for key in ("extraArgs", "extraConfig"))
    for path, message in _flag_findings(flags):
        yield Hazard((*here, "extraArgs", *path), message, Certainty.NEVER_WORKS)
    for overruling, findings in _FINDINGS_BY_FLAGS.items():
        for path, message in findings(config) if flags.keys().isdisjoint(overruling) else ():
            yield Hazard((*here, "extraConfig", *path), message, Certainty.NEVER_WORKS)
