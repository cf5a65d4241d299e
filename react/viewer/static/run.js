// A run on the screen: its steps on the left, one step in the middle, the plots on the right.

// What an engineer looks for first. Each is a name, and a test of a step.
const TROUBLES = [
  ["rejected", (step) => step.feedback],
  ["tool failed", (step) => step.calls.some((call) => ["error", "timeout", "unknown"].includes(call.status))],
  ["not run", (step) => step.calls.some((call) => ["held", "refused"].includes(call.status))],
  ["repeated", (step) => step.calls.some((call) => call.again)],
  ["cut off", (step) => step.truncated],
  ["model failed", (step) => step.errors.length],
  // A reply that ends at a bare "Observation:" has only handed over, and made nothing up.
  ["repaired", (step) => step.repairs?.some(({ text }) => text.trim() !== "Observation:")],
];

const troubles = (step) => TROUBLES.filter(([, test]) => test(step)).map(([name]) => name);

// The place in the loop that a step came to, and two lines about it.
function gist(step, turn) {
  if (step.purpose === "summary") {
    const { tokens_before: before, tokens_after: after } = step.summary ?? {};
    return ["memory", "Summary", step.summary ? `${number(before)} → ${count(after, "token")}` : ""];
  }
  if (step.feedback) return ["feedback", "Rejected", words(step.feedback.fault)];
  if (step.calls.length) return ["tools", step.calls.map((call) => call.tool).join(", "), step.calls[0].args];
  if (step.last && turn.answer) return ["answer", "Answer", turn.answer];
  return step.last ? ["feedback", "No answer", ending(turn)] : ["model", "Reply", "unfinished"];
}

function stepRow(story, step, onPick) {
  const [place, title, detail] = gist(step, story.turns[step.turn]);
  const flag = troubles(step).find((name) => name !== "rejected");
  return el(
    `button.step.${place}`,
    { click: onPick, tabindex: "-1" },
    el("span.number", step.number ?? (place === "memory" ? "Σ" : "–")),
    el("span.title", clip(title, 80)),
    flag && chip(flag === "repaired" ? "parser" : "feedback", flag),
    el("span.detail", clip(detail, 80)),
  );
}

function runView(story, onMove) {
  const { steps, turns } = story;
  let index = -1;
  let cards = [];
  let focus = 0;

  const rows = steps.map((step, at) => stepRow(story, step, () => show(at)));
  const diagram = loopDiagram((place) => point(cards.findIndex((card) => card.dataset.place === place)));
  const [costs, memories] = [costCharts(story, show), memoryCharts(story, show)];
  const [overview, sheet, shares] = [el("header.overview"), el("div.sheet", { tabindex: "-1" }), el("div")];
  const position = el("span.position", { "aria-live": "polite" });

  function show(at, place = 0) {
    if (at < 0 || at >= steps.length) return;
    const step = steps[at];
    if (step.turn !== steps[index]?.turn)
      put(overview, turnOverview(story, turns[step.turn], show, nextTrouble));
    rows[index]?.removeAttribute("aria-current");
    index = at;
    rows[index].setAttribute("aria-current", "step");
    cards = stepCards(story, index);
    cards.forEach((card, n) => card.addEventListener("click", () => point(n, false)));
    put(sheet, cards, forkHint(story, step));
    put(shares, promptShares(step));
    put(
      position,
      step.number ? `Step ${step.number} of ${turns[step.turn].steps}` : gist(step, turns[step.turn])[1],
    );
    for (const chart of [...costs, ...memories]) chart.select(index);
    sheet.scrollTop = 0;
    reveal(rows[index], list);
    point(place < 0 ? cards.length - 1 : place);
    onMove(index);
  }

  function point(at, scroll = true) {
    if (!cards[at]) return;
    focus = at;
    cards.forEach((card, n) => card.classList.toggle("lit", n === focus));
    diagram.light(
      cards.map((card) => card.dataset.place),
      cards[focus].dataset.place,
    );
    if (scroll) reveal(cards[focus], sheet);
  }

  const forward = () => (focus + 1 < cards.length ? point(focus + 1) : show(index + 1));
  const back = () => (focus > 0 ? point(focus - 1) : show(index - 1, -1));

  function nextTrouble(test = (step) => troubles(step).length) {
    const later = steps.findIndex((step, at) => at > index && test(step));
    show(later < 0 ? steps.findIndex(test) : later, -1);
  }

  const heading = (turn, n) =>
    el("h2", { title: clip(turn.question, 300) }, `Turn ${n + 1} · ${clip(turn.question, 60)}`);
  const list = el(
    "nav.steps",
    { "aria-label": "Steps" },
    turns.map((turn, n) => [turns.length > 1 && heading(turn, n), rows.slice(turn.first, turn.last + 1)]),
  );
  const hint = (keys, text) =>
    el(
      "span",
      keys.map((key) => el("kbd", key)),
      " ",
      text,
    );
  const controls = el(
    "div.controls",
    el("button", { click: back }, "← Back"),
    el("button.primary", { click: forward }, "Next →"),
    position,
    el(
      "span.hints",
      hint(["←", "→"], "round the loop"),
      hint(["↑", "↓"], "steps"),
      hint(["N"], "next trouble"),
    ),
  );
  const panels = el(
    "aside.panels",
    el(
      "section",
      el("h2", "Each step"),
      costs.map((chart) => chart.node),
    ),
    el(
      "section",
      el("h2", "Memory"),
      shares,
      memories.map((chart) => chart.node),
    ),
  );

  return {
    node: el("div.run", overview, list, el("div.stage", diagram.node, sheet, controls), panels),
    show: (at) => show(at < steps.length ? at : 0),
    keys: {
      ArrowRight: forward,
      ArrowLeft: back,
      PageDown: forward, // what a presenter's remote sends
      PageUp: back,
      ArrowDown: () => show(index + 1),
      ArrowUp: () => show(index - 1),
      Home: () => show(0),
      End: () => show(steps.length - 1, -1),
      n: () => nextTrouble(),
    },
  };
}

// Scroll only the pane. `scrollIntoView` would also move a notebook around it.
function reveal(node, pane) {
  const [inner, outer] = [node.getBoundingClientRect(), pane.getBoundingClientRect()];
  const below = Math.max(inner.bottom + 12 - outer.bottom, 0);
  pane.scrollTop += Math.min(below, inner.top - 12 - outer.top);
}

function turnOverview(story, turn, show, nextTrouble) {
  const steps = story.steps.slice(turn.first, turn.last + 1);
  const usages = turn.stop ? [turn.usage] : steps.flatMap((step) => step.usage ?? []);
  const total = (part) => sum(usages.map((usage) => usage[part] ?? 0));
  const figure = (value, name) => el("div.figure", el("b", value), el("span", name));
  const finding = ([name, test]) => {
    const times = steps.filter(test).length;
    const click = () => nextTrouble((step) => story.turns[step.turn] === turn && test(step));
    return (
      times > 0 &&
      el(`button.chip.${name === "repaired" ? "parser" : "feedback"}`, { click }, `${name} ×${number(times)}`)
    );
  };
  const outcome = `button.chip.${turn.stop === "answer" ? "answer" : "feedback"}`;
  return [
    el(
      "div.asked",
      el("h1", clip(turn.question, 400) || story.name),
      el(
        "div.findings",
        story.parent && el("button.link", { click: () => go(...story.parent) }, "← The calling agent"),
        el(outcome, { click: () => show(turn.last, -1) }, ending(turn)),
        TROUBLES.map(finding),
        el("span.said", clip(turn.answer ?? "", 300)),
      ),
    ),
    figure(number(turn.steps), turn.steps === 1 ? "step" : "steps"),
    figure(number(total("prompt_tokens") + total("completion_tokens")), "tokens"),
    figure(duration(turn.seconds), "in all"),
    total("cost") > 0 && figure(String(+total("cost").toPrecision(3)), "cost"),
  ];
}
