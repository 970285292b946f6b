"""The document kinds that a worker takes, and why it takes no other."""

from talos_tenants.spec.problems import suggestion
from talos_tenants.talos.validation.machine_network import NO_SHARED_ADDRESS
from talos_tenants.talos.validation.network_documents import NETWORK_DOCUMENTS
from talos_tenants.talos.validation.shapes import Shape
from talos_tenants.talos.validation.system_documents import SYSTEM_DOCUMENTS
from talos_tenants.talos.validation.volume_documents import VOLUME_DOCUMENTS

DOCUMENTS: dict[str, Shape] = {**NETWORK_DOCUMENTS, **SYSTEM_DOCUMENTS, **VOLUME_DOCUMENTS}
SHARED_ADDRESS_KINDS = ("HCloudVIPConfig", "Layer2VIPConfig")

_NO_OLDER_FORM = "Remove it: no older field does the same."
_KAMAJIS = "Remove it: Kamaji runs the control plane, which cluster.controlPlane configures."
_OURS = "Remove it: the stack's own settings decide this."
KINDS_OF_1_14 = {
    "BGPInstanceConfig": _NO_OLDER_FORM,
    "CRIBaseRuntimeSpecConfig": "Patch machine.baseRuntimeSpecOverrides instead.",
    "CRICustomizationConfig": "Create /etc/cri/conf.d/20-customization.part in machine.files instead.",
    "ContainerConfig": "Run a static pod from machine.pods instead.",
    "DiscoveryIdentityConfig": _OURS,
    "DiscoveryServiceConfig": "Patch cluster.discovery instead.",
    "EtcFileConfig": "Patch machine.files instead.",
    "FilesystemScrubConfig": _NO_OLDER_FORM,
    "FilesystemTrimConfig": _NO_OLDER_FORM,
    "HTTPProbeConfig": "Use a TCPProbeConfig instead.",
    "ImageCacheConfig": "Patch machine.features.imageCache instead.",
    "KernelModuleConfig": "Patch machine.kernel.modules instead.",
    "KubeAPIServerCAConfig": _OURS,
    "KubeAPIServerConfig": _KAMAJIS,
    "KubeAdmissionControlConfig": _KAMAJIS,
    "KubeAggregatorCAConfig": _KAMAJIS,
    "KubeAuditPolicyConfig": "Set cluster.audit in the stack instead.",
    "KubeAuthenticationConfig": "Set cluster.oidc in the stack instead.",
    "KubeAuthorizerConfig": _KAMAJIS,
    "KubeClusterConfig": _OURS,
    "KubeControllerManagerConfig": _KAMAJIS,
    "KubeCoreDNSConfig": "Set cluster.addons in the stack instead.",
    "KubeCredentialProviderConfig": "Patch machine.kubelet.credentialProviderConfig instead.",
    "KubeEtcdEncryptionConfig": _KAMAJIS,
    "KubeExternalManifestConfig": "Apply the manifest to the cluster instead.",
    "KubeFlannelCNIConfig": "Set cluster.addons in the stack instead.",
    "KubeInlineManifestConfig": "Apply the manifest to the cluster instead.",
    "KubeNetworkConfig": "Set cluster.network in the stack instead.",
    "KubeNodeConfig": "Use the pool's labels and taints, machine.nodeAnnotations or machine.kubelet.nodeIP.",
    "KubePrismConfig": "Patch machine.features.kubePrism instead.",
    "KubeProxyConfig": "Set cluster.addons in the stack instead.",
    "KubeSchedulerConfig": _KAMAJIS,
    "KubeServiceAccountConfig": _KAMAJIS,
    "KubeStaticPodConfig": "Patch machine.pods instead.",
    "KubeTalosAPIAccessConfig": "Remove it: it needs a control plane that runs Talos.",
    "KubeletConfig": "Patch machine.kubelet instead.",
    "LVMLogicalVolumeConfig": _NO_OLDER_FORM,
    "LVMVolumeGroupConfig": _NO_OLDER_FORM,
    "RAIDArrayConfig": _NO_OLDER_FORM,
    "SecurityProfileConfig": _NO_OLDER_FORM,
    "SysctlConfig": "Patch machine.sysctls instead.",
    "SysfsConfig": "Patch machine.sysfs instead.",
    "UdevRulesConfig": "Patch machine.udev.rules instead.",
    "UnattendedInstall": "Patch machine.install instead.",
    "UnattendedInstallConfig": "Patch machine.install instead.",
    "VethConfig": _NO_OLDER_FORM,
}
"""Each with its way out."""


def refusal_of(kind: str) -> str | None:
    if kind in DOCUMENTS:
        return None
    if kind in SHARED_ADDRESS_KINDS:
        return NO_SHARED_ADDRESS
    if kind in KINDS_OF_1_14:
        return (
            f"{kind} is new in Talos 1.14. Cluster API's bootstrap provider cannot read such kinds, so no "
            f"pool takes them. {KINDS_OF_1_14[kind]}"
        )
    return f"Talos has no such kind. {suggestion(kind, [*DOCUMENTS, *KINDS_OF_1_14])}"
