"""A scripted endpoint for `engine.py`. It follows a chain of records, in each engine's own reply format.

The URL is /DIALECT/STEPS/DELAY_MS/v1, and the newest tool result tells which step is next, so it keeps no
state but a count of bytes, which GET /received returns and resets. It prints its port.
"""

import asyncio
import json
import re
from contextlib import suppress

POINTER = b"points to record-"
THOUGHT = "I need the next record in the chain."
TOKEN = 4  # characters in each streamed event
received = 0


def reply(dialect: str, key: str, last: bool) -> str:
    answer, arguments = f"The chain ends at {key}.", json.dumps({"key": key})
    if dialect == "smolagents":
        name, given = ("final_answer", {"answer": answer}) if last else ("lookup", {"key": key})
        return f"{THOUGHT}\nAction:\n{json.dumps({'name': name, 'arguments': given})}"
    if dialect == "dspy":
        name, given = ("submit", {"answer": answer}) if last else ("lookup", {"key": key})
        calls = json.dumps({"tool_calls": [{"name": name, "args": given}]})
        return f"<next_thought>\n{THOUGHT}\n</next_thought>\n\n<tool_calls>\n{calls}\n</tool_calls>"
    if last:
        return f"Thought: I have it.\n{'Answer' if dialect == 'llamaindex' else 'Final Answer'}: {answer}"
    given = key if dialect == "langchain-classic" else arguments
    return f"Thought: {THOUGHT}\nAction: lookup\nAction Input: {given}"


def response(kind: str, parts: list[bytes]) -> bytes:
    head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ntransfer-encoding: chunked\r\n\r\n".encode()
    return head + b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


def completion(text: str, body: bytes) -> bytes:
    prompt, written = len(body) // TOKEN, len(text) // TOKEN
    usage = {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
    head = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted"}
    if b'"stream":true' not in body[:300] + body[-300:].replace(b" ", b""):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return response(
            "application/json", [json.dumps(head | {"choices": [choice], "usage": usage}).encode()]
        )
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": text[start : start + TOKEN]} for start in range(0, len(text), TOKEN)]
    events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage})
    lines = [*(json.dumps(head | {"object": "chat.completion.chunk"} | event) for event in events), "[DONE]"]
    return response("text/event-stream", [f"data: {line}\n\n".encode() for line in lines])


async def answer(path: str, body: bytes) -> bytes:
    global received
    if path == "/received":
        count, received = received, 0
        return response("application/json", [b"%d" % count])
    if not path.endswith("/chat/completions"):
        return b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"
    received += len(body)
    dialect, steps, delay = path.split("/")[1:4]
    at = body.rfind(POINTER)
    step = int(body[at + len(POINTER) : body.index(b".", at)]) if at >= 0 else 1
    await asyncio.sleep(int(delay) / 1000)
    return completion(reply(dialect, f"record-{step}", step >= int(steps)), body)


async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)content-length: *(\d+)", head)
            body = await reader.readexactly(int(length[1]) if length else 0)
            writer.write(await answer(head.split()[1].decode(), body))
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(connection, "127.0.0.1", 0, backlog=4096, limit=2**20)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
