"""Wire formats of the outside platforms."""
