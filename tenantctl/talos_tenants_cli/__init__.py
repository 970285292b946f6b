"""The `tenantctl` command."""
