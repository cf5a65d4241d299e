"""What the loop does in a step: call the model, review its reply, call a tool."""
