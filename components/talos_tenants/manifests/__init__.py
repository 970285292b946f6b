"""Kubernetes objects as data."""
