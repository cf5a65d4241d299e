"""What a model is sent. The words themselves are in `prompts/`."""
