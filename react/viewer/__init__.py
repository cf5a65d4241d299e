"""Show runs as one self-contained web page. `story.py` shapes the data; `static/` draws it."""

from react.viewer.page import Page, notebook_html

__all__ = ["Page", "notebook_html"]
