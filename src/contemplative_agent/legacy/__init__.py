"""Opening a Contemplative Agent 2.x home in place. Its files are read and never changed."""
