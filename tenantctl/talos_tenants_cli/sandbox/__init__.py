"""A local management cluster: a real API server, with stand-ins for the controllers that need nodes."""
