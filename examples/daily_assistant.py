"""Two unrelated questions in one. Both tools are read-only, so calls in one reply run at the same time."""

import sys

from react import Agent, show
from react.tools import get_weather, loan_payment

QUESTION = (
    "What is the weather in Beijing now,"
    " and what is the monthly payment on a loan of 1,000,000 over 30 years at 3.25%?"
)

# A capable model puts both calls in one reply by itself. A small one has to be shown.
INSTRUCTIONS = """Make all your calls in one reply, like this:
Thought: I need the weather and the payment, so I make both calls now.
Action: get_weather
Action Input: {"city": "Oslo"}
Action: loan_payment
Action Input: {"principal": 5000, "years": 2, "annual_rate_percent": 6.5}"""

agent = Agent(tools=[get_weather, loan_payment], instructions=INSTRUCTIONS, examples=False)
show(agent.stream(" ".join(sys.argv[1:]) or QUESTION))
