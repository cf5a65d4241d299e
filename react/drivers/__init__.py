"""The I/O that the loop asks for. `jobs.py` lists what it can ask.

blocking      does it in the caller's thread, for `run` and `stream`
asynchronous  does it on the caller's event loop, for `arun` and `astream`
threads       where both run the tools, so that one that hangs can be abandoned
"""
