"""Whose a ciphertext is, as far as the files and their git history tell. It needs no secret."""
