"""What a change to a fleet does, worked out offline."""
