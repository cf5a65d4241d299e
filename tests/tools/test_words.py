import pytest

from react.tools import word_count


@pytest.mark.parametrize(
    ("text", "words", "characters"),
    [
        ("", 0, 0),
        ("Hello,  world!\n", 2, 15),
        ("It's a well-known fact — 3.14, 1,000", 6, 36),
        ("one,two", 2, 7),
        ("你好，世界！", 4, 6),
        ("我用Python写AI", 5, 11),
        ("안녕 세상", 2, 5),
        ("cafe\u0301 ❤️", 1, 6),
    ],
)
def test_counts(text, words, characters):
    assert word_count(text) == {"words": words, "characters": characters}
