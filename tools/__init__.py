"""Ready-made tools, one subject a file. Each file is imported when one of its tools is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .arithmetic import calculator as calculator
    from .clock import current_time as current_time
    from .loans import loan_payment as loan_payment
    from .sales import query_sales_db as query_sales_db
    from .sales import sales_tool as sales_tool
    from .words import word_count as word_count

_HOMES = {
    "calculator": "arithmetic",
    "current_time": "clock",
    "loan_payment": "loans",
    "query_sales_db": "sales",
    "sales_tool": "sales",
    "word_count": "words",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"There is no ready-made tool named {name}. There are: {', '.join(_HOMES)}.")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
