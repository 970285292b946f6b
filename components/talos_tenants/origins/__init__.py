"""What the files and their git history tell: whose a ciphertext is, and what a fleet was before."""
