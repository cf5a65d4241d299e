"""Read a quoted string whose quotes and backslashes may not have been escaped."""

import json

import regex

from react.parser.source import Source
from react.text.patterns import Match, lazy_pattern

_FAMILIES = {'"': '"', "'": "'", "“": "“”", "”": "“”", "‘": "‘’"}
QUOTES = frozenset(_FAMILIES)
STRING = lazy_pattern(rf"""(?:[ru](?=["']))?(?=[{"".join(QUOTES)}])""")
"""Where a string starts. It matches Python's prefix, if there is one."""
_UP_TO_QUOTE = {
    quote: lazy_pattern(rf"(?:[^\\{family}]++|\\.)*+[{family}]", regex.DOTALL)
    for quote, family in _FAMILIES.items()
}
_TRIPLE = lazy_pattern(r"""("{3}|'{3})(?!["'])((?:[^\\]|\\.)*?)\1(?!["'])""", regex.DOTALL)
# `"C:\temp\"`, whose last backslash does not escape the quote.
_FOLDER = lazy_pattern(
    r"""(["'])([A-Za-z]:(?:\\[^\\"'\n:]++)*+\\)\1(?=\h*+(?:[})]|,\s*+["']?\w++["']?\h?[:=]))"""
)

# These three are matched just after a quote.
_PART_OF_A_WORD = lazy_pattern(r"""(?<=\w['’])\p{Latin}|(?<=\d")\h\p{Ll}++(?!\h?[=:_])""")
_ENDS_STRING = lazy_pattern(r"[\s,，:：=;&.。}｝\])<*`]|//|\Z")
_NEXT_KEY = lazy_pattern(r"""\s*+[,，]\s*+(?:["'“]\w++["'”]\s*+:|\w++=)""")

_ESCAPE = lazy_pattern(r"(?:\\u[0-9a-fA-F]{4})++|\\(.)", regex.DOTALL)
_PYTHON_ESCAPE = lazy_pattern(r"(?<!\\)\\(?:x[0-9a-f]{2}|U[0-9a-fA-F]{8})")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_KNOWN_ESCAPES = {*_CONTROLS, *"\\/\"'", None}

_FOLDERS = r"""(?:\\(?!u[0-9a-fA-F]{4})[^\\/:*?"<>|\n]++)++\\?"""
_PATH = lazy_pattern(rf"(?:[A-Za-z]:|\\\\[\w.$-]++|[\w.%~-]*+){_FOLDERS}")
_AFTER_DRIVE = r":(?:\\[\w-]++(?:\ Files)?(?=\\))*+\\(?!n\p{Lu})\w"
# Every backslash is in a path. Several paths must be on usual drives, as `Plan A:\nsave` is none.
_PATHS_IN_TEXT = lazy_pattern(
    rf"(?:(?:[^\\]*?\b[C-H]{_AFTER_DRIVE})++|[^\\]*?\b[A-Za-z]{_AFTER_DRIVE})[^\\]*+"
)
_PATH_KEY = lazy_pattern(r"(?:path|file|file_?name|dir|directory|folder)$", regex.IGNORECASE)
# Valid JSON, but nobody means a tab in `C:\temp`, or a backspace in `\bword\b`.
_MEANT_LITERALLY = lazy_pattern(
    r"(?:^[C-Zc-z]:\\n|(?<![\w\\])[C-Zc-z]:\\[bfrt])[\w-]{1,60}+(?:\\[bfrt]\w|\.[a-z]\w{1,3}\b)"
    r"|^[CD]:\\(?:new|node|note)|(?:^|\h)[C-Hc-h]:\\[bfrt][a-z]{2}|\h[CD]:\\n\w++\\[bfrt]\w"
    r"|(?<!\\)\\(?:b\w{1,60}+\\b|frac\{|begin\{|text\{|theta\b|beta\b)"
)


def read_string(source: Source, key: str = "") -> str:
    """Read the string that starts here. `key` is the argument that it is the value of."""
    start = source.pos
    prefix = source.take(STRING)
    opening = source.pos
    if folder := source.take(_FOLDER):
        source.repair("literal_backslashes", start)
        return folder[2]
    if triple := source.take(_TRIPLE):
        raw = triple[2]
    else:
        _find_end(source)
        raw = source.text[opening + 1 : source.pos - 1]
    if triple or source.text[start] != '"':
        source.repair("other_quotes", start)
    if "\n" in raw:
        source.repair("raw_newline", start)
    is_raw = "\\" not in raw or (prefix and prefix[0] == "r")
    return raw if is_raw else _unescape(source, raw, key, start)


def _find_end(source: Source) -> None:
    """Quotes inside the string come in pairs, and the first of a pair has text directly after it."""
    start = source.pos
    up_to_quote = _UP_TO_QUOTE[source.text[start]]
    source.pos += 1
    inside_pair = repaired = False
    while source.take(up_to_quote):
        if source.sees(_PART_OF_A_WORD):
            pass
        elif inside_pair:
            if source.sees(_NEXT_KEY):
                raise source.fault("bad_input", start)
            inside_pair = False
        elif source.sees(_ENDS_STRING):
            if repaired:
                source.repair("unescaped_quotes", start)
            return
        else:
            inside_pair = True
        repaired = True
    source.pos = len(source.text)
    raise source.fault("bad_input", start)


def _unescape(source: Source, raw: str, key: str, start: int) -> str:
    escapes = {found[1] for found in _ESCAPE.finditer(raw)}
    if escapes <= _KNOWN_ESCAPES and not may_be_literal(raw, key):
        return _ESCAPE.sub(lambda found: _decode(found, _CONTROLS), raw)
    source.repair("literal_backslashes", start)
    if _is_surely_path(raw, key) or _PATHS_IN_TEXT.fullmatch(raw):
        return raw
    if not escapes.isdisjoint("nrt") or _PYTHON_ESCAPE.search(raw):
        # Some backslashes are literal, so there is no telling whether `\n` is a newline.
        raise source.fault("ambiguous_backslash", start)
    return _ESCAPE.sub(lambda found: _decode(found, {}), raw)


def may_be_literal(raw: str, key: str) -> bool:
    """Whether a string whose escapes are all valid was still written with plain backslashes."""
    return bool(_MEANT_LITERALLY.search(raw) or (_PATH_KEY.search(key) and _PATH.fullmatch(raw)))


def _is_surely_path(raw: str, key: str) -> bool:
    if not _PATH.fullmatch(raw):
        return False
    if _PATH_KEY.search(key):
        return True
    rooted = raw[1:2] == ":" or raw.startswith(("\\\\", ".", "%"))
    return rooted and not regex.search(r"\.\w{1,4}\\n", raw[2:])


def _decode(escape: Match, controls: dict[str, str]) -> str:
    if escape[1] is None:
        return str(json.loads(f'"{escape[0]}"'))
    return escape[1] if escape[1] in "\\/\"'" else controls.get(escape[1], escape[0])
