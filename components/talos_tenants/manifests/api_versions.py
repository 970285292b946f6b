"""The API versions that both profiles serve. A profile names the others."""

KUBEVIRT_PROVIDER = "infrastructure.cluster.x-k8s.io/v1alpha1"
# v1alpha3 is the one version that every release of the bootstrap provider serves.
TALOS_BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1alpha3"
KUBEADM_BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1beta1"
CDI = "cdi.kubevirt.io/v1beta1"
FLUX_HELM = "helm.toolkit.fluxcd.io/v2"
FLUX_SOURCE = "source.toolkit.fluxcd.io/v1"
RBAC = "rbac.authorization.k8s.io/v1"
