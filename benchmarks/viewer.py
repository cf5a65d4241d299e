"""How quick the viewer and replay are on a long run. Needs `chromium` on the PATH.

python benchmarks/viewer.py [STEPS]
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from react import Agent
from react.events import Event
from react.replay import replay
from react.testing import ScriptedModel
from react.viewer import Page

OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
OFFLINE += " --disable-component-update --disable-sync"
# Each gives the milliseconds until the frame that shows its result has been drawn.
DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
PRESS = f"""async (key) => {{
    const start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key, bubbles: true }}));
    return (await {DRAWN}) - start;
}}"""


def read_page(number: int) -> str:
    """Read a page of the report."""
    return f"Page {number}. " + "Sales rose in the north and fell in the south. " * 10


def long_run(steps: int) -> tuple[Event, ...]:
    call = 'Thought: There is more.\nAction: read_page\nAction Input: {{"number": {}}}'
    model = ScriptedModel([*map(call.format, range(1, steps)), "Final Answer: Sales were mixed."])
    return Agent(model, [read_page], max_steps=steps, check_sources=False).run("Read the report.").events


def main(steps: int) -> None:
    events = long_run(steps)
    began = time.perf_counter()
    assert replay(events).departure is None
    print(f"replay: {time.perf_counter() - began:.2f} s")
    began = time.perf_counter()
    content = Page().add_trace(events).html().encode()
    print(f"write the page: {time.perf_counter() - began:.2f} s, {len(content) / 1e6:.1f} MB")

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (file := Path(folder, "run.html")).write_bytes(content)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())
        page, opening = browser.new_page(viewport={"width": 1440, "height": 900}), []
        for _ in range(5):
            page.goto("about:blank")
            page.goto(file.as_uri())
            opening.append(page.evaluate(DRAWN))
        print(f"open it: {statistics.median(opening):.0f} ms (median of 5)")
        page.evaluate(PRESS, "End")
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable", {"timeDomain": "threadTicks"})
        moves = [page.evaluate(PRESS, "ArrowUp") for _ in range(50)]
        metrics = {
            metric["name"]: metric["value"] for metric in meter.send("Performance.getMetrics")["metrics"]
        }
        print(f"move a step: {statistics.median(moves):.0f} ms (median of 50), {max(moves):.0f} ms at most")
        print(f"  of which the page's thread worked: {metrics['TaskDuration'] / 50 * 1000:.0f} ms (mean)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
