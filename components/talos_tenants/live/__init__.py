"""Questions to a management cluster."""
