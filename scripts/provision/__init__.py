"""Set-up for the demo and the tests. Only download.py needs more than the standard library."""
