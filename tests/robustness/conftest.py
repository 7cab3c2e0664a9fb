"""`pytest tests/robustness/test_fuzz.py --hypothesis-profile=long` fuzzes for minutes, with new cases each time."""

from hypothesis import HealthCheck, settings

settings.register_profile(
    "long", max_examples=3000, derandomize=False, deadline=None, suppress_health_check=list(HealthCheck)
)
