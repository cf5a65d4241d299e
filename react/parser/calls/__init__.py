"""Stage 2: find which tool a call names. There is one file for each way to write a call.

actions     `Action: search`, with its input on the same line or after `Action Input:`
objects     `{"action": "search", "action_input": ...}`
tokens      `<tool_call>`, and other models' own tokens
"""
