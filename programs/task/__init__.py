"""A task at the Python boundary: the signature that declares it, its inputs and its outputs."""
