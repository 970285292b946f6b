"""Kubeconfigs that can be taken back: the way into a tenant, and issuing and voiding them there."""
