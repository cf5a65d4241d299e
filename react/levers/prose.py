"""Tell a reply with no markers that answers the user from one that only promises to."""

from react.text.patterns import lazy_pattern

_SENTENCE = lazy_pattern(r"(?:[^.!?:\n。！？：…]|[.:](?=\w))++[.!?:\n。！？：…]*+")
_PROMISE = lazy_pattern(
    r"""(?ix)
    \b(?: let(?:\ me|['’]s|\ us) | allow\ me\ to | i(?:['’]m|\ am)\ (?:going|about)\ to
        | (?:i|we)(?:['’]ll|\ will|\ shall|\ should|\ must|\ need\ to|\ have\ to) )\b
    (?!\ know|\ be\ (?:here|happy|glad)|\ not\b|\ never|\ decline
      |\ try\ to\ be|\ see\ you|\ (?:get|know)\ your)
    [^,;]{0,40}?
    \b(?: look|search|check|find|fetch|get|retrieve|query|call(?!\ you)|use|run|calculate|compute|work|try
        |verify|pull|grab|consult|convert|count|determine|figure|gather|see|start|begin|do(?!\ my)|send|book
        |create|list|read|write|think|take|proceed|perform|execute|investigate|update|delete|add|open|ask
        |dig|save )\b
    | ^\W*(?:i(?:['’]m|\ am)\ )?(?:now\ )?
      (?:searching|checking(?!\ accounts?)|looking(?!\ forward|\ good|\ great)|fetching|querying|calculating
        |retrieving|working\ on|(?:calling|running)(?=\ the\b|\ \w+_|\W*$)|using\ the\ \S+\ tool)
      \b (?!.*\b(?:is|are|was|were|gives?|shows?)\b)
    | \b(?: (?:one|just\ a|give\ me\ a)\ (?:moment|sec|second|minute)
        | (?:hold|hang)\ on | please\ (?:wait|hold) | bear\ with\ me ) (?:\W*$|,|\ while|\ to\b)
    | (?:让我|我来|我去|我先|我将|我会|我要|我需要|我这就|我马上|我帮[你您]|正在)
      [^，]{0,12}?(?:查|搜|算|看|找|调用|使用|获取|确认|试)
    | 稍[等候](?![再重])
    """
)
_OFFER = lazy_pattern(
    r"(?i)\b(?:(?<!(?:see|check) )if you|(?:once|when) you|(?<!will )tell me|let me know"
    r"|give me (?:the|your)|from now on|going forward|in (?:the )?future|next time|into account)\b"
    r"|如果|告诉我|请提供|以后|今后|尽力|[中英]文回[答复]|我会\w{1,6}、"
)
_QUOTATION = lazy_pattern(r'"[^"\n]*+"|“[^”\n]*+”|「[^」\n]*+」')
_LEAD_IN = lazy_pattern(r"(?i)\blet(?: me|['’]s) (?:(?:think|see)\W*+$|(?:list|write|see why)\b.*:)")
_ASKS = lazy_pattern(r"(?i)\b(?:do|did|would|could|can) you\b[^.?!]*+\?|[你您][^。？]{0,30}+？")
_SUBSTANCE = lazy_pattern(r"\d|[?？]\s*$|\b(?:answer|result) is\b")


def announces_action(text: str) -> bool:
    """True for "Let me look that up."; false when the promise is kept further on, or is for later."""
    sentences = _SENTENCE.findall(_QUOTATION.sub("it", text[-600:]))
    after = ""
    for sentence in reversed(sentences):
        if _OFFER.search(sentence):
            return False
        kept = "=" in sentence or (after.strip() and _LEAD_IN.search(sentence))
        if _PROMISE.search(sentence) and not kept:
            return not _ASKS.search(text[-600:])
        after = sentence + after
        if len(after) > 100 or _SUBSTANCE.search(after):
            return False
    return False
