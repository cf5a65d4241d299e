"""Where a tool's schema comes from, and how it is read and said."""
