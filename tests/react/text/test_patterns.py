import regex

from react.text.patterns import lazy_pattern


def test_it_matches_as_a_compiled_pattern_does():
    pattern = lazy_pattern(r"a(b+)", regex.IGNORECASE)
    assert (pattern.search("xAbB")[1], pattern.sub("-", "ab ab"), pattern.pattern) == ("bB", "- -", "a(b+)")
