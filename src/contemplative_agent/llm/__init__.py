"""Model backends, embeddings, the context budget and outside text."""
