"""Readings for a person. Nothing here decides anything."""
