"""Answer a file of questions. `react batch` is this package at the command line.

job        the whole, from the input file to the output file
reading    the rows of the input
ledger     which of them the output already answers
spreading  many at once in this process; `cluster` does the same on Ray
output     writes the answers
progress   shows how far it has come
"""
