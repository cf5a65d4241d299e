"""Where a tool's schema comes from, and how it is read and said. `Tool` itself is in `tool.py`.

loading    finds tools by name: a built-in, a file or a module
hints      makes a schema of a function's type hints and docstring
schemas    answers questions about any JSON Schema
signature  says a schema in few tokens, for the prompt and for feedback
wording    lets a ready-made tool speak the run's language
"""
