"""What the assistant remembers, how it finds it again, and how it learns."""
