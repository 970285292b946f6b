"""Where nodes run: the contract, and one package per backend."""
