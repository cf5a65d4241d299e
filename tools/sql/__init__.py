"""Let a model query a SQLite or PostgreSQL database that it cannot change."""

from .toolkit import sql_tools

__all__ = ["sql_tools"]
