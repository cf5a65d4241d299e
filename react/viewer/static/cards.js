// One step as cards, one for each place in the loop that it passed.

const STOPS = {
  answer: "Answered",
  max_steps: "Stopped at the step cap",
  stuck: "Stopped: it kept repeating itself",
  timeout: "Stopped at the time cap",
  budget: "Stopped at the token or cost cap",
  approval: "Waiting for approval",
};
const LABELS = {
  marker: "marker",
  thinking: "thinking",
  thought: "thought",
  tool: "tool",
  input: "input",
  answer: "answer",
  discarded: "thrown away",
};
const MESSAGES_AT_ONCE = 200;

const ending = (turn) => STOPS[turn.stop] ?? "Unfinished";
const chip = (style, ...text) => el(`span.chip.${style}`, text);
const isEdited = (turn, step, part) =>
  turn.settings.forks?.find((fork) => fork.step === step.number && fork.edited === part);

function card(place, title, facts, ...body) {
  const heading = el("header", el("h3", title), el("span.facts", facts));
  return el(`section.card.${place}`, { "data-place": place }, heading, body);
}

function stepCards(story, index) {
  const step = story.steps[index];
  const turn = story.turns[step.turn];
  const parsed = step.number && step.purpose !== "continue";
  return [
    index === turn.first && questionCard(turn),
    step.sent && promptCard(story, index),
    step.pieces && replyCard(step, turn),
    parsed && parserCard(step, turn),
    step.calls.length > 0 && toolsCard(step, turn),
    step.feedback && feedbackCard(step, turn),
    step.summary && summaryCard(story, index),
    step.last && answerCard(step, turn),
  ].filter(Boolean);
}

function questionCard(turn) {
  const tool = ([signature, description]) => el("div.spec", el("code", signature), el("p", description));
  const setting = ([name, value]) => [el("dt", name), el("dd", JSON.stringify(value))];
  return card(
    "question",
    "Question",
    null,
    el("div.prose", block(turn.question || "The start of this run was not saved.")),
    el(
      "div.folds",
      fold(count(turn.tools.length, "tool"), () => turn.tools.map(tool)),
      fold("Settings", () => el("dl.settings", Object.entries(turn.settings).map(setting))),
    ),
  );
}

// Each call stores only what it added to the call before, so walk back until the prompt is whole.
function keptMessages({ steps }, index) {
  const parts = [];
  for (let wanted = steps[index].kept; wanted > 0 && index-- > 0;) {
    const { kept, sent } = steps[index];
    if (sent && kept < wanted) {
      parts.unshift(sent.slice(0, wanted - kept));
      wanted = kept;
    }
  }
  return parts.flat();
}

function messageList(messages, style) {
  const one = ({ role, content }) => el(`div.message.${style}`, el("span.role", role), block(content));
  const earlier = messages.slice(0, -MESSAGES_AT_ONCE);
  return [
    earlier.length > 0 && fold(count(earlier.length, "earlier message"), () => messageList(earlier, style)),
    messages.slice(-MESSAGES_AT_ONCE).map(one),
  ];
}

function promptCard(story, index) {
  const { kept, sent, question = 1, usage, summary } = story.steps[index];
  const fresh = (from, to = Infinity) => sent.slice(Math.max(from - kept, 0), Math.max(to - kept, 0));
  const group = (name, messages) =>
    messages.length > 0 &&
    fold([`${name}: ${count(messages.length, "message")} `, chip("prompt", "new")], () =>
      messageList(messages, "new"),
    );
  return card(
    "prompt",
    "Prompt",
    `${count(kept + sent.length, "message")}, ${number(sent.length)} new · ${count(usage.prompt_tokens, "token")}`,
    kept > 0 &&
      fold(`${count(kept, "message")} as in the last request`, () =>
        messageList(keptMessages(story, index), "old"),
      ),
    summary ? group("The request for a summary", fresh(0, 1)) : messageList(fresh(0, 1), "new"),
    fresh(1, question).length > 2
      ? group("Earlier turns", fresh(1, question))
      : messageList(fresh(1, question), "new"),
    messageList(fresh(Math.max(question, 1)), "new"),
  );
}

function replyCard(step, turn) {
  const piece = ({ text, label, repair, fault }) =>
    el(
      `span.mark.is-${label ?? "plain"}.${repair ? "repaired" : ""}.${fault && step.feedback ? "faulty" : ""}`,
      {
        title:
          [LABELS[label], repair && `repaired: ${words(repair)}`].filter(Boolean).join(", ") || undefined,
      },
      text,
    );
  const used = Object.keys(LABELS).filter((label) => step.pieces.some((piece) => piece.label === label));
  return card(
    "model",
    "Reply",
    [
      isEdited(turn, step, "reply") ? chip("feedback", "edited in a fork") : step.model,
      ` · ${count(step.usage.completion_tokens, "token")} · ${duration(step.seconds)} `,
      step.truncated && chip("feedback", "cut off by the token limit"),
    ],
    step.thinking && fold("Thinking", () => block(step.thinking)),
    el("pre.reply", step.pieces.map(piece)),
    el(
      "div.key",
      used.map((label) => el(`span.mark.is-${label}`, LABELS[label])),
      step.repairs.length > 0 && el("span.mark.repaired", "repaired"),
      step.feedback && step.pieces.some((piece) => piece.fault) && el("span.mark.faulty", "at fault"),
    ),
  );
}

function verdict(step, turn) {
  if (step.feedback) return `Rejected: ${words(step.feedback.fault)}.`;
  if (step.calls.length) return `Read as ${count(step.calls.length, "call")}.`;
  if (step.last && turn.answer) return "Read as the answer.";
  if (step.truncated) return "Cut off before its end.";
  return step.purpose === "last_step"
    ? "Only an answer would do here, and this is none."
    : "Nothing came of it.";
}

function parserCard(step, turn) {
  const repair = ({ name, text }) =>
    el("li", chip("parser", words(name)), " ", text && el("code", clip(text.replace(/\s+/g, " "), 64)));
  return card(
    "parser",
    "Parser",
    [
      verdict(step, turn),
      " ",
      step.repairs.length ? `${count(step.repairs.length, "repair")}.` : "No repairs.",
    ],
    step.repairs.length > 0 && el("ul.repairs", step.repairs.slice(0, 50).map(repair)),
    step.reread &&
      el("p.faint", "The marks are this release’s reading, which differs from the recorded calls."),
  );
}

// What else the step carried: the engine's notes, and a model that could not be used.
const remarks = (step) => [
  step.notes.map(({ kind, text }) =>
    el("div.note", chip(kind === "reminder" ? "prompt" : "feedback", `note: ${words(kind)}`), block(text)),
  ),
  step.errors.map((error) => el("div.note", chip("feedback", "model failed"), block(error))),
];

function toolsCard(step, turn) {
  const one = (call, index) =>
    el(
      "div.call",
      el(
        "div.signature",
        el("code", el("b", call.tool), " ", call.args),
        el(
          "span.facts",
          isEdited(turn, step, "observation")?.call === index + 1 && chip("feedback", "edited in a fork"),
          call.again && chip("feedback", "as before"),
          call.approval && chip("memory", call.approval),
          call.status !== "ok" && chip("feedback", call.status ?? "no result"),
          call.status && duration(call.seconds),
        ),
      ),
      call.status && el(`div.observation.${call.status === "ok" ? "" : "failed"}`, block(call.text)),
      "story" in call && el("button.link", { click: () => go(call.story) }, "Open the sub-agent’s run →"),
    );
  return card("tools", "Tools", count(step.calls.length, "call"), step.calls.map(one), remarks(step));
}

function feedbackCard(step, turn) {
  const facts = isEdited(turn, step, "observation")
    ? chip("feedback", "edited in a fork")
    : "sent as the observation";
  return card("feedback", "Feedback", facts, block(step.feedback.text), remarks(step));
}

function summaryCard(story, index) {
  const step = story.steps[index];
  const { summary, scope, kept, tokens_before: before, tokens_after: after, threshold } = step.summary;
  const most = Math.max(before, threshold, 1);
  const bar = (name, style, size) => [
    el("span", name),
    el("div.gauge", sized(el(`i.${style}`), size / most), sized(el("u"), threshold / most)),
    el("b", number(size)),
  ];
  const unit = scope === "turns" ? "turn" : "step";
  const replaced = step.sent && [...keptMessages(story, index), ...step.sent].at(-1)?.content;
  return card(
    "memory",
    "Memory",
    `threshold ${count(threshold, "token")} · ${count(kept, unit)} kept word for word`,
    el("div.gauges", bar("Before", "memory.pale", before), bar("After", "memory", after)),
    el(
      "div.pair",
      replaced &&
        el("div", el("h4", `The old ${unit}s, as the summary’s writer saw them`), block(replaced, 700)),
      el("div", el("h4", "What stands for them now"), block(summary || "Nothing: they were dropped.")),
    ),
    remarks(step),
  );
}

function answerCard(step, turn) {
  const shownAbove = step.calls.length || step.feedback || step.summary;
  return card(
    "answer",
    turn.answer ? "Answer" : "No answer",
    turn.stop === "answer" ? null : chip("feedback", ending(turn)),
    turn.answer && el("div.prose", block(turn.answer, 6000)),
    !shownAbove && remarks(step),
  );
}

function forkHint(story, step) {
  if (!story.source || !step.number || step.purpose === "continue") return null;
  const turn = story.turns.length > 1 ? ` --turn ${step.turn + 1}` : "";
  const command = (part) =>
    el("code", `react fork ${story.source}${turn} --step ${step.number} --edit ${part}`);
  const observed = step.feedback || step.calls.some((call) => call.status);
  return el(
    "aside.fork",
    el("span", "What if this step had gone otherwise?"),
    command("reply"),
    observed && command("observation"),
  );
}
