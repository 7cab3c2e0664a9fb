"""The review page, served on loopback."""
