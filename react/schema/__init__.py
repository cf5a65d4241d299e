"""A tool's parameters as JSON Schema. Nothing here knows of `Tool`, which is built on it.

hints        makes a schema of a function's type hints and docstring
json_schema  answers questions about any schema
signature    says a schema in few tokens, for the prompt and for feedback
"""
