"""What `test_every_setting.py` changes, and how it looks at the result."""
