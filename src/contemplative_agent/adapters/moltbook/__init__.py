"""The Moltbook API: requests, payloads, credentials and challenges."""
