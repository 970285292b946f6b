"""Runs `pulumi` on a stack with that stack's credentials, and no others."""
