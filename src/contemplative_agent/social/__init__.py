"""The session: what to read, what to say and when to send it, on any platform."""
