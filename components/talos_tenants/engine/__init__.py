"""Hands a plan to Pulumi."""
