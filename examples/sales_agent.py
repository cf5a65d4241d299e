"""A sales analyst that works in Chinese and remembers the conversation. The figures are sample data."""

import sys

from react import Agent, show
from react.tools import query_sales_db

agent = Agent(
    tools=[query_sales_db],
    instructions="你是销售数据分析师。根据查询到的数据，用一句话回答所问的问题。金额单位是元。",
    lang="zh",
    max_steps=6,
    memory_tokens=500,  # past this, the oldest turns are folded into a summary
)

# The second question names no month and no measure: it depends on the first.
for question in sys.argv[1:] or ["华东区2026年3月卖得最好的产品是什么？", "那华南区呢？"]:
    print(f"> {question}", flush=True)
    show(agent.stream(question, session="sales"))
