"""What people write: stack and platform files, their models and their errors."""
