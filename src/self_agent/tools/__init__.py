"""What the model can do, and what it needs permission for."""
