"""The page in real Chromium. Any script error, policy violation, dialog or request fails a test."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner

from react import save_trace
from react.cli import main
from react.evaluation import load_suite
from react.evaluation.results import Folder
from react.events import Asked, Failed, Replied
from react.replay import fork
from react.viewer import Page
from tests.support.sample_runs import act, agent, clean, conversation, delegating, final, long, run, troubled

OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
OFFLINE += " --disable-component-update --disable-sync"
MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!-- $data &amp; 😀 中文"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE.split())


@pytest.fixture
def visit(browser, tmp_path):
    page, problems, file = (
        browser.new_page(viewport={"width": 1440, "height": 900}),
        [],
        tmp_path / "page.html",
    )
    page.set_default_timeout(20_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda problem: problems.append(problem))
    page.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request))

    def visit(content):
        file.write_text(content if isinstance(content, str) else Page().add_trace(content).html(), "utf-8")
        page.goto(file.as_uri())
        return page

    visit.problems = problems
    yield visit
    page.close()
    assert problems == []


def lit(page):
    return page.locator(".node.lit").get_attribute("data-place")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_diagram_follows_the_keyboard_round_the_loop(visit):
    page, places = visit(run(act("plus"), act("add", a=2, b=3), final("5"))), []
    for _ in range(14):
        places.append(lit(page))
        press(page, "ArrowRight")
    asking = ["prompt", "model", "parser"]
    assert places == ["question", *asking, "feedback", *asking, "tools", *asking, "answer", "answer"]
    press(page, "ArrowUp", "ArrowLeft")
    assert (page.inner_text(".position"), lit(page)) == ("Step 1 of 3", "feedback")


def test_the_mouse_picks_steps_places_and_troubles(visit):
    page = visit(troubled())
    page.locator(".step").nth(1).click()
    page.click(".node.parser")
    assert "made up observation" in page.inner_text(".card.lit")
    assert "6" in "".join(page.locator(".reply .is-discarded").all_inner_texts())
    page.get_by_role("button", name="tool failed ×1").click()
    assert "ZeroDivisionError" in page.inner_text(".card.lit")
    page.locator(".plot").first.click(position={"x": 3, "y": 20})
    assert page.inner_text(".position") == "Step 1 of 6"
    press(page, "n", "n", "n")
    page.reload()
    assert page.inner_text(".position") == "Step 4 of 6"


def test_each_prompt_is_shown_exactly_with_what_is_new_marked(visit):
    events = [*troubled(), *(event for turn in conversation() for event in turn)]
    page, prompt = visit(events), []
    for replied in (event for event in events if isinstance(event, Replied)):
        prompt[replied.kept :] = replied.sent
        while (closed := page.locator(".card.prompt :is(details:not([open]) > summary, .more)")).count():
            closed.first.dispatch_event("click")
            page.wait_for_function("() => !document.querySelector('details[open] > summary:only-child')")
        assert page.locator(".message pre").all_text_contents() == [message["content"] for message in prompt]
        assert page.locator(".message.new").count() == len(replied.sent)
        assert page.text_content(".reply") == replied.text
        press(page, "ArrowDown")


def test_a_summary_shows_what_it_replaced(visit):
    page = visit([event for turn in conversation() for event in turn])
    page.locator(".step.memory").first.click()
    replaced, summary = page.locator(".card.memory pre").all_inner_texts()
    assert "What is 0 + 1?" in replaced and summary == "The user asked what 0 + 1 is, and each answer."
    assert "threshold 150" in page.locator(".chart", has_text="Earlier turns").inner_text()


def test_text_stays_text(visit):
    text = f"{MARKUP}\u2028\u202eevil"
    events = run(act("echo", text=text), final(text), question=text, instructions=text)
    page = visit(Page().add_trace(events, name=MARKUP, source=MARKUP).html())
    shown = f"{MARKUP}U+2028U+202Eevil"
    assert page.text_content("h1") == page.text_content(".observation") == shown
    press(page, "End")
    assert page.text_content(".card.answer pre") == shown
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert "\u202e" not in page.inner_text("body")


def test_the_policy_stops_a_script_that_is_not_ours(visit):
    page = visit(
        Page().add_trace(clean()).html().replace("</body>", "<script>window.ran = 1</script></body>")
    )
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in visit.problems.pop().text


def test_both_themes(visit):
    page, backgrounds = visit(clean()), []
    for change in (lambda: None, lambda: page.emulate_media(color_scheme="dark"), lambda: press(page, "t")):
        change()
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds[0] == backgrounds[2] != backgrounds[1]


@pytest.mark.parametrize("width", [380, 900, 1920])
def test_nothing_spills_sideways(visit, width):
    page = visit(run(act("echo", text="x" * 500), final("y" * 500), question="z" * 500))
    page.set_viewport_size({"width": width, "height": 800})
    for selector in ("html", "main", ".sheet"):
        assert page.eval_on_selector(selector, "node => node.scrollWidth <= node.clientWidth"), selector


def test_a_sub_agent_opens_and_leads_back(visit):
    page = visit(delegating())
    page.get_by_role("button", name="Open the sub-agent").click()
    assert page.inner_text("h1") == "2 + 3?"
    page.get_by_role("button", name="The calling agent").click()
    assert page.inner_text("h1") == "What is 2 + 3?"


def test_a_fork_shows_its_edit(visit):
    page = visit(fork(clean(), agent(final("7")), 1, observation="7").events)
    assert "edited in a fork" in page.inner_text(".card.tools")


def test_a_run_that_failed_at_once_opens(visit):
    page = visit([Asked("Hi"), Failed("The server is down.")])
    assert "The server is down." in page.inner_text(".card.answer")


def test_a_long_run_draws_only_one_step(visit):
    page = visit(long(1000))
    press(page, "End")
    assert page.inner_text(".position") == "Step 1000 of 1000"
    assert page.locator(".stage *, .panels *").count() < 300


def test_a_notebook_frame_can_be_stepped_through(visit):
    page = visit(agent(act("add", a=2, b=3), final("5")).run("2 + 3?")._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator(".step").nth(1).click()
    assert frame.locator(".position").inner_text() == "Step 2 of 2"


def test_two_evaluations_stand_side_by_side(visit, tmp_path):
    suite = tmp_path / "suite.jsonl"
    tasks = [
        {"id": f"t{n}", "question": f"What is {n} times 11? {MARKUP}", "expected": n * 11} for n in (4, 5, 6)
    ]
    suite.write_text("\n".join(map(json.dumps, tasks)))
    for name, answers in (("good", (44, 55, 66)), ("poor", (44, 99, 66))):
        loaded = load_suite(suite)
        setup = {"model": name, "max_steps": 3, "grammar": name == "good"}
        list(Folder(tmp_path / name, agent(*map(final, answers)), loaded, setup).run(loaded))
    save_trace([], tmp_path / "good" / "traces" / "t6.jsonl")
    folders = [str(tmp_path / "good"), str(tmp_path / "poor" / "results.jsonl")]
    assert CliRunner().invoke(main, ["view", *folders, "--out", str(tmp_path / "e.html")]).exit_code == 0

    page = visit((tmp_path / "e.html").read_text("utf-8"))
    assert page.locator(".score b").all_inner_texts() == ["100%", "67%"]
    assert page.locator(".totals .chip").all_inner_texts() == ["grammar true", "grammar false"]
    assert page.locator("button.result").count() == 5
    page.get_by_role("button", name="Disagree 1").click()
    page.locator("tbody .result").nth(1).click()
    assert page.inner_text(".card.answer pre") == "99"
    page.go_back()
    assert page.locator("tbody tr").count() == 1
