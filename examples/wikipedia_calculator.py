"""Look a fact up, then calculate with it: the second call depends on the first."""

import sys

from react import Agent, show
from react.tools import calculator, wikipedia

QUESTION = "Look up the year in which Albert Einstein was born, then add 100 to it."

agent = Agent(tools=[wikipedia, calculator], instructions="Do all arithmetic with the calculator.")
show(agent.stream(" ".join(sys.argv[1:]) or QUESTION))
