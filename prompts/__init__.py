"""Every sentence that a model reads, as Jinja templates, one folder a language."""
