"""The model servers and vendors, each behind the protocols of `llm.backend`."""
