// The results of `react eval`: totals for each setup, and a table of tasks that opens each run.

const ROWS_AT_ONCE = 300;
const DIGEST = /^[0-9a-f]{16}$/; // an option that may hold a secret is saved only as a digest

const percent = (share) => `${Math.round(share * 100)}%`;
const letter = (index) => el("span.letter", String.fromCharCode(65 + index));

function totalsCard({ name, setup, totals }, index, differing) {
  const { tasks, solved, interval, tokens } = totals;
  const range = sized(el("u"), interval[1] - interval[0]);
  range.style.left = `${interval[0] * 100}%`;
  const figure = (value, text) => el("div.figure", el("b", value), el("span", text));
  const setting = (key) =>
    chip(
      "prompt",
      DIGEST.test(setup[key])
        ? `${words(key)} differs`
        : `${key} ${clip(JSON.stringify(setup[key] ?? null), 60)}`,
    );
  return el(
    "section.totals",
    el("header", letter(index), el("h2", setup.model ?? name), el("span.facts", name)),
    el("div.findings", differing.map(setting)),
    el(
      "p.score",
      el("b", percent(solved / tasks)),
      ` ${solved} of ${tasks} solved · 95% interval ${interval.map(percent).join("–")}`,
    ),
    el("div.gauge.interval", sized(el("i.answer"), solved / tasks), range),
    el(
      "div.figures",
      figure((totals.steps / tasks).toFixed(1), "steps a task"),
      figure(number(totals.retries), "retries"),
      figure(number(tokens.fresh), "fresh tokens"),
      figure(number(tokens.cached), "cached"),
      figure(number(tokens.output), "written"),
      figure(duration(totals.seconds), "in all"),
    ),
  );
}

function resultCell(task) {
  if (!task) return el("td.faint", "not run");
  const opens = task.story !== null;
  return el(
    "td",
    el(
      `${opens ? "button" : "div"}.result`,
      opens ? { click: () => go(task.story) } : {},
      chip(task.solved ? "answer" : "feedback", task.solved ? "✓ solved" : `✕ ${clip(task.fault, 60)}`),
      el(
        "span.facts",
        `${count(task.steps, "step")} · ${count(sum(Object.values(task.tokens)), "token")} · ${duration(task.seconds)}`,
      ),
      el("span.said", clip(task.answer, 200) || `No answer (${words(task.stop)})`),
    ),
  );
}

function taskRow(results) {
  const { id, kind, question, expected } = results.find(Boolean);
  const about = [id, kind, `expected ${clip(expected, 120)}`].filter(Boolean).join(" · ");
  return el("tr", el("td", el("div", clip(question, 240)), el("span.facts", about)), results.map(resultCell));
}

function evalsView(evals) {
  const keys = new Set(evals.flatMap(({ setup }) => Object.keys(setup)));
  const varies = (key) => new Set(evals.map(({ setup }) => JSON.stringify(setup[key]))).size > 1;
  const followsTheModel = (key) => varies("model") && key.includes("model");
  const differing = [...keys].filter((key) => varies(key) && !followsTheModel(key));

  const tasks = new Map(); // by question too, since two suites may use one id
  evals.forEach((results, column) => {
    for (const task of results.tasks) {
      const key = JSON.stringify([task.id, task.question]);
      if (!tasks.has(key))
        tasks.set(
          key,
          evals.map(() => null),
        );
      tasks.get(key)[column] = task;
    }
  });
  const all = [...tasks.values()];
  const failed = (results) => results.some((task) => task && !task.solved);
  const filters = [
    ["All", () => true],
    ["Failed", failed],
    ...(evals.length > 1
      ? [["Disagree", (results) => failed(results) && results.some((task) => task?.solved)]]
      : []),
  ];

  let chosen = 0;
  const [body, more] = [el("tbody"), el("div")];
  const search = el("input", {
    type: "search",
    placeholder: "Find a task",
    "aria-label": "Find a task",
    input: () => draw(),
  });
  const buttons = filters.map(([name, test], index) =>
    el("button", { click: () => draw(index) }, `${name} ${number(all.filter(test).length)}`),
  );

  function draw(filter = chosen, limit = ROWS_AT_ONCE) {
    chosen = filter;
    const wanted = search.value.toLowerCase();
    const mentions = (task) =>
      task && [task.id, task.kind, task.question].join(" ").toLowerCase().includes(wanted);
    const found = all.filter((results) => filters[chosen][1](results) && results.some(mentions));
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    put(body, found.slice(0, limit).map(taskRow));
    put(
      more,
      found.length > limit &&
        el("button", { click: () => draw(chosen, Infinity) }, `Show all ${number(found.length)}`),
    );
  }
  draw();

  const headings = evals.map(({ name, setup }, index) => el("th", letter(index), " ", setup.model ?? name));
  return el(
    "div.evals",
    el(
      "div.setups",
      evals.map((results, index) => totalsCard(results, index, differing)),
    ),
    el("div.filters", buttons, search),
    el("table", el("thead", el("tr", el("th", "Task"), headings)), body),
    more,
  );
}
