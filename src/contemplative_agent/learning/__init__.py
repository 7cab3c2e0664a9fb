"""Pipelines from episodes to patterns, and from patterns to proposals."""
