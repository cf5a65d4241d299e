"""Ready-made tools, one subject a file."""
