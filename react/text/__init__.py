"""Plain text: escaping it, counting it, decoding it and matching it."""
