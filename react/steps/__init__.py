"""What the loop does in a step, in the order in which it happens.

caps          is there time, and are there tokens, for another call?
model_call    sends the prompt and records the reply
streaming     shows that reply as it comes
continuation  gets the rest of an answer that was cut off
review        accepts what the parser read, or rejects it
typed         checks an answer against the caller's `output` type
feedback      tells the model why its reply was rejected
tool_call     runs one call, and makes an observation of whatever happens
"""
