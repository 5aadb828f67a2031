"""The pictures of the papers' experiments."""
