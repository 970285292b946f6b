"""Moves a running Cozystack cluster here, and back."""
