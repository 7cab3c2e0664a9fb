"""A terminal assistant with tools and a memory that learns."""
