"""From settings to objects, as pure functions."""
