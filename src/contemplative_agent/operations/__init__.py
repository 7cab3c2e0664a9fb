"""Schedules, checks, backups and exports."""
