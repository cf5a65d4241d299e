// Choose what is on the screen. The address ends in #STORY/STEP, so a link or a reload keeps the place.

const { stories, evals } = JSON.parse(document.getElementById("data").textContent);
const RESULTS = -1;
const results = evals.length ? evalsView(evals) : null;
let keys = {};

function remember(how, hash) {
  try {
    history[how](null, "", hash);
  } catch {
    // A notebook's frame has no address of its own.
  }
}

function go(place, step = 0) {
  remember("pushState", `#${place}/${step}`);
  display(place, step);
}

function display(place, step) {
  const story = stories[place];
  const tab = (name, target) =>
    el("button", { click: () => go(target), "aria-current": target === place && "page" }, clip(name, 60));
  put(
    document.getElementById("tabs"),
    results && tab("Results", RESULTS),
    stories.map(({ name, listed }, target) => (listed || target === place) && tab(name, target)),
  );
  const view = story && runView(story, (at) => remember("replaceState", `#${place}/${at}`));
  put(document.getElementById("main"), view ? view.node : results);
  keys = view?.keys ?? {};
  view?.show(step);
  document.title = `${story?.name ?? "Results"} · text-react`;
}

function followAddress() {
  const [, place, step] = /^#(\d+)\/(\d+)$/.exec(location.hash) ?? [];
  if (place in stories) display(Number(place), Number(step));
  else display(results ? RESULTS : 0, 0);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
}

document.addEventListener("keydown", (event) => {
  const action = { ...keys, t: switchTheme }[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  event.preventDefault();
  action();
});
document.getElementById("theme").addEventListener("click", switchTheme);
addEventListener("popstate", followAddress);
followAddress();
