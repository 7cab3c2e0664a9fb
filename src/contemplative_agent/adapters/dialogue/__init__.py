"""Two homes in conversation, each in a process of its own."""
