"""What a model is sent. The words themselves are in `prompts/`.

prompt      the system message and the grammar
transcript  the messages after it, which follow from the events
templates   finds and renders the words
"""
