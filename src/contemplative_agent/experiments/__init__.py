"""Forks of a home, and experiments in throwaway homes."""
