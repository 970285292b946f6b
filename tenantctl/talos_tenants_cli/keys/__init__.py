"""Keys per tenant: how they are derived, and how a stack moves to one."""
