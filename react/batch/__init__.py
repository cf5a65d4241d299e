"""Answer a file of questions. `react batch` is this package at the command line."""
