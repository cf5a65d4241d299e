"""`python -m react` is the `react` command."""

from react.cli import main

main(prog_name="react")
