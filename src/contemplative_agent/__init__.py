"""A local-first agent whose values change only through a person's approval."""
