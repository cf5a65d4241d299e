"""What helps a small model finish the job. The setting that switches a lever is in brackets.

examples   worked examples in the system message (`examples`)
shortlist  describes only the likeliest of many tools (`max_tools`)
grammar    lets the server generate only well-formed replies (`grammar`)
focus      repeats the question when it may be forgotten (`remind`)
repeats    notices calls that bring nothing new (`check_repeats`)
sources    questions a value that came from nowhere (`check_sources`)
prose      tells an answer with no marker from a promise to act (always on)

These serve `focus` and `sources`:

leads      which untried tools look useful
lookups    which tools only look things up, and so are safe to suggest
figures    which numbers a text holds, and which follow from them
"""
