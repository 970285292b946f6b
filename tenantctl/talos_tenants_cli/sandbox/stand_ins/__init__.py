"""Stand-ins for the controllers. Each writes what the real one writes, in its order, and boots nothing."""

HOLD = "talos-tenants.io/stand-ins"
"""On a namespace: the kinds that get no service there, which is how to see a slow or stuck controller."""
ADDRESSES = "talos-tenants.io/stand-in-addresses"
"""On a namespace: the only range from which the load balancer grants an address that is asked for."""
