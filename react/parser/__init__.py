"""Read a model's reply."""
