"""Stage 3: read a call's input, and shape it into one object of arguments.

forms         tells which form the input has, and calls one of the next four
sloppy_json   `{city: 'Oslo',}`, with `strings` for its quotes and backslashes
pairs         `city=Oslo, days=3`
brackets      `("Oslo", days=3)` and `[Oslo]`
unquoted      `Oslo`, with `remarks` to tell the value from the model's talk about it
arguments     from whatever was read to `{"city": "Oslo"}`, which goes to the binder
"""
