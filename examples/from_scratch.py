"""A ReAct agent in forty lines of plain Python. Run it with: BASE_URL MODEL QUESTION"""

import json
import os
import re
import sys
from urllib.request import Request, urlopen

TOOLS = {"add": lambda a, b: a + b, "multiply": lambda a, b: a * b}
SYSTEM = """Your tools are add(a, b) and multiply(a, b). To use one, write these lines and stop:
Thought: what you need next
Action: the tool's name
Action Input: its arguments as a JSON object
The result comes back as an Observation. When you know the answer, write "Final Answer:" and the answer."""


def run(model, question, max_steps=6):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    for _ in range(max_steps):
        reply = model(messages)
        if "Final Answer:" in reply:
            return reply.split("Final Answer:", 1)[1].strip()
        try:
            name, arguments = re.search(r"Action: (\w+)\s+Action Input: (.*)", reply).groups()
            observation = f"Observation: {TOOLS[name](**json.loads(arguments))}"
        except Exception as error:  # a mistake is only one more thing to observe
            observation = f"Observation: Error: {error!r}"
        messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": observation}]
    return "There was no answer within the step cap."


def chat(messages):
    body = json.dumps({"model": sys.argv[2], "messages": messages, "temperature": 0}).encode()
    headers = {"Content-Type": "application/json", "Authorization": "Bearer " + os.getenv("API_KEY", "none")}
    with urlopen(Request(f"{sys.argv[1].rstrip('/')}/chat/completions", body, headers)) as response:
        return json.load(response)["choices"][0]["message"]["content"]


if __name__ == "__main__":
    print(run(chat, sys.argv[3]) if len(sys.argv) == 4 else __doc__)
