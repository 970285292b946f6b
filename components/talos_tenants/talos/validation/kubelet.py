"""`machine.kubelet.extraConfig`, which talosctl does not read.

A node does, strictly and by the Kubernetes release that its Talos was built with. One wrong name or type
there keeps the kubelet from starting.
"""

from talos_tenants.talos.validation.shapes import Fields, ListOf, MapOf, Required, Scalar, Since
from talos_tenants.talos.validation.values import (
    ANY_MAP,
    DURATION,
    INT,
    LABEL_NAME,
    LABEL_TEXT,
    TEXT,
    for_autoscalers,
    matching,
    one_of,
    whole,
)


def _quoted(shape: Scalar) -> Scalar:
    """Unlike Talos, the kubelet takes no number for text."""
    return shape._replace(
        wanted=f"{shape.wanted}, in quotes",
        accepts=lambda value: isinstance(value, str) and shape.accepts(value),
    )


_TEXT = _quoted(TEXT)
_TEXTS = ListOf(_TEXT)
_DURATION = _quoted(DURATION)
_FLAG = Scalar("true or false, with no quotes", lambda value: isinstance(value, bool), is_text=False)
_INT32 = whole(-(2**31), 2**31 - 1)
_NUMBER = Scalar("a number, with no quotes", lambda value: type(value) in (int, float), is_text=False)
_DIGITS = r"\+?([0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})"
_AMOUNT = matching("an amount like 512Mi", rf"{_DIGITS}([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]{{1,2}})?")
_RESERVED = MapOf(for_autoscalers(_quoted(_AMOUNT)), one_of("cpu", "memory", "ephemeral-storage", "pid"))
_TAINT: Fields = {
    "effect": Required(for_autoscalers(one_of("NoSchedule", "PreferNoSchedule", "NoExecute"))),
    "key": Required(_quoted(LABEL_NAME)),
    "timeAdded": _TEXT,
    "value": _quoted(LABEL_TEXT),
}
_LOGGING: Fields = {
    "flushFrequency": TEXT,
    "format": _TEXT,
    "options": ANY_MAP,
    "verbosity": _INT32,
    "vmodule": ListOf({"filePattern": _TEXT, "verbosity": _INT32}),
}

KUBELET_CONFIGURATION: Fields = {
    "address": _TEXT,
    "allowedUnsafeSysctls": _TEXTS,
    "cgroupDriver": _TEXT,
    "cgroupsPerQOS": _FLAG,
    "clusterDNS": _TEXTS,
    "clusterDomain": _TEXT,
    "configMapAndSecretChangeDetectionStrategy": _TEXT,
    "containerLogMaxFiles": _INT32,
    "containerLogMaxSize": _TEXT,
    "containerLogMaxWorkers": _INT32,
    "containerLogMonitorInterval": _DURATION,
    "containerRuntimeEndpoint": _TEXT,
    "contentType": _TEXT,
    "cpuCFSQuota": _FLAG,
    "cpuCFSQuotaPeriod": _DURATION,
    "cpuManagerPolicy": _TEXT,
    "cpuManagerPolicyOptions": MapOf(_TEXT),
    "cpuManagerReconcilePeriod": _DURATION,
    "crashLoopBackOff": {"maxContainerRestartPeriod": _DURATION},
    "defaultPodSysctls": Since("v1.14.0", MapOf(_TEXT)),
    "enableContentionProfiling": _FLAG,
    "enableControllerAttachDetach": _FLAG,
    "enableDebugFlagsHandler": _FLAG,
    "enableDebuggingHandlers": _FLAG,
    "enableProfilingHandler": _FLAG,
    "enableServer": _FLAG,
    "enableSystemLogHandler": _FLAG,
    "enableSystemLogQuery": _FLAG,
    "enforceNodeAllocatable": _TEXTS,
    "eventBurst": _INT32,
    "eventRecordQPS": _INT32,
    "evictionHard": MapOf(_TEXT),
    "evictionMaxPodGracePeriod": _INT32,
    "evictionMinimumReclaim": MapOf(_TEXT),
    "evictionPressureTransitionPeriod": _DURATION,
    "evictionSoft": MapOf(_TEXT),
    "evictionSoftGracePeriod": MapOf(_TEXT),
    "failCgroupV1": _FLAG,
    "failSwapOn": _FLAG,
    "featureGates": MapOf(_FLAG),
    "fileCheckFrequency": _DURATION,
    "hairpinMode": _TEXT,
    "healthzBindAddress": _TEXT,
    "healthzPort": _INT32,
    "httpCheckFrequency": _DURATION,
    "imageGCHighThresholdPercent": _INT32,
    "imageGCLowThresholdPercent": _INT32,
    "imageMaximumGCAge": _DURATION,
    "imageMinimumGCAge": _DURATION,
    "imagePullCredentialsVerificationPolicy": _TEXT,
    "imageServiceEndpoint": _TEXT,
    "iptablesDropBit": _INT32,
    "iptablesMasqueradeBit": _INT32,
    "kernelMemcgNotification": _FLAG,
    "kubeAPIBurst": _INT32,
    "kubeAPIQPS": _INT32,
    "kubeReserved": _RESERVED,
    "kubeReservedCgroup": _TEXT,
    "localStorageCapacityIsolation": _FLAG,
    "logging": _LOGGING,
    "makeIPTablesUtilChains": _FLAG,
    "maxOpenFiles": INT,
    "maxParallelImagePulls": _INT32,
    "maxPods": _INT32,
    "memoryManagerPolicy": _TEXT,
    "memoryReservationPolicy": Since("v1.13.1", _TEXT),
    "memorySwap": {"swapBehavior": _TEXT},
    "memoryThrottlingFactor": _NUMBER,
    "mergeDefaultEvictionSettings": _FLAG,
    "nodeLeaseDurationSeconds": _INT32,
    "nodeStatusMaxImages": _INT32,
    "nodeStatusReportFrequency": _DURATION,
    "nodeStatusUpdateFrequency": _DURATION,
    "oomScoreAdj": _INT32,
    "podCIDR": _TEXT,
    "podLogsDir": _TEXT,
    "podPidsLimit": INT,
    "podsPerCore": _INT32,
    "preloadedImagesVerificationAllowlist": _TEXTS,
    "providerID": _TEXT,
    "qosReserved": MapOf(_TEXT),
    "readOnlyPort": _INT32,
    "registerNode": _FLAG,
    "registerWithTaints": ListOf(_TAINT),
    "registryBurst": _INT32,
    "registryPullQPS": _INT32,
    "reservedMemory": ListOf({"limits": MapOf(TEXT), "numaNode": _INT32}),
    "reservedSystemCPUs": _TEXT,
    "runOnce": _FLAG,
    "runtimeRequestTimeout": _DURATION,
    "serializeImagePulls": _FLAG,
    "serverTLSBootstrap": _FLAG,
    "showHiddenMetricsForVersion": _TEXT,
    "shutdownGracePeriod": _DURATION,
    "shutdownGracePeriodByPodPriority": ListOf({"priority": _INT32, "shutdownGracePeriodSeconds": INT}),
    "shutdownGracePeriodCriticalPods": _DURATION,
    "singleProcessOOMKill": _FLAG,
    "staticPodURL": _TEXT,
    "staticPodURLHeader": MapOf(_TEXTS),
    "streamingConnectionIdleTimeout": _DURATION,
    "syncFrequency": _DURATION,
    "systemReserved": _RESERVED,
    "systemReservedCgroup": _TEXT,
    "tlsCertFile": _TEXT,
    "tlsCipherSuites": _TEXTS,
    "tlsCurvePreferences": Since("v1.13.1", ListOf(_INT32)),
    "tlsMinVersion": _TEXT,
    "tlsPrivateKeyFile": _TEXT,
    "topologyManagerPolicy": _TEXT,
    "topologyManagerPolicyOptions": MapOf(_TEXT),
    "topologyManagerScope": _TEXT,
    "tracing": {"endpoint": _TEXT, "samplingRatePerMillion": _INT32},
    "userNamespaces": {"idsPerPod": INT},
    "volumePluginDir": _TEXT,
    "volumeStatsAggPeriod": _DURATION,
}
"""Less the fields that Talos sets itself, which are fenced."""
