"""The episode log and the pattern store."""
