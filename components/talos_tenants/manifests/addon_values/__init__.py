"""The Helm values that we set, by subject. Each function serves a release of the catalog."""
