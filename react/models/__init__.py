"""Where replies come from. The engine knows only `base`, which says what a model is.

resolve    turns a name into one of the three models below
endpoint   a model behind an OpenAI-compatible URL
local      an open model, served in this process; `weights` fetches it and `convert` quantises it
human      a person at the terminal

An endpoint is built as the loop is: `call` decides what to send, and does no I/O.

call       one call, from the first request to the reply
providers  which URL, and which key may go there
facts      what the endpoint was told, and what it has learned
discovery  asks the server what it is
room       fits the prompt and the reply into the window
dialect    writes a request that this server accepts
reading    reads a response; `echo` drops a prefill that comes back in it
faults     reads an error
fallback   goes on to the next model

exchange   one HTTP request as data, which `call` yields
transport  carries it out, with `pools` of connections, a `watchdog` for deadlines, and `collector`
"""
