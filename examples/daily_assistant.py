"""Two unrelated questions in one. Both tools are read-only, so calls in one reply run at the same time."""

import sys

from react import Agent, show
from react.tools import get_weather, loan_payment

QUESTION = (
    "What is the weather in Beijing now,"
    " and what is the monthly payment on a loan of 1,000,000 over 30 years at 3.25%?"
)

agent = Agent(
    tools=[get_weather, loan_payment],
    instructions="When calls do not depend on each other, write all their actions in one reply.",
)
show(agent.stream(" ".join(sys.argv[1:]) or QUESTION))
