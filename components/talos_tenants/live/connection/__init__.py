"""From a kubeconfig to an HTTP client that behaves as kubectl does."""
