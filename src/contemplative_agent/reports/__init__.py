"""What happened in a period, for a person to read. Nothing here steers the agent."""
