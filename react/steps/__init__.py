"""What the loop does in a step, in the order in which it happens.

model_call    sends the prompt within the caps, streams the reply and records it
continuation  gets the rest of a reply that is not whole
feedback      tells the model why its reply could not be read
approval      stops for a person's verdict on a call
tool_call     runs one call, and makes an observation of whatever happens
"""
