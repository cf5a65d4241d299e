// The loop as a picture. A step's route is tinted, and the place in view is lit.

const NODES = {
  question: [4, 62, "Question"],
  memory: [138, 62, "Memory"],
  prompt: [272, 62, "Prompt"],
  model: [406, 62, "Model"],
  parser: [540, 62, "Parser"],
  answer: [706, 20, "Answer"],
  feedback: [706, 62, "Feedback"],
  tools: [706, 104, "Tools"],
};

// Each edge's path, and the stop of a route that it belongs to.
const EDGES = [
  ["M104 62H134", "question"],
  ["M238 62H268", "prompt"],
  ["M372 62H402", "model"],
  ["M506 62H536", "parser"],
  ["M640 62C672 62 668 20 702 20", "answer"],
  ["M640 62H702", "feedback"],
  ["M640 62C672 62 668 104 702 104", "tools"],
  ["M806 62H818Q832 62 832 76V128Q832 142 818 142H202Q188 142 188 128V83", "feedback"],
  ["M806 104H818Q832 104 832 118V128Q832 142 818 142H202Q188 142 188 128V83", "tools"],
  ["M456 45V32Q456 18 442 18H202Q188 18 188 32V41", "memory"],
];

function arrowhead(path) {
  const line = svg("path", { d: path });
  const [before, end] = [1, 0].map((back) => line.getPointAtLength(line.getTotalLength() - back));
  const angle = (Math.atan2(end.y - before.y, end.x - before.x) * 180) / Math.PI;
  const transform = `translate(${end.x} ${end.y}) rotate(${angle})`;
  return [line, svg("path.head", { d: "M3 0L-5 -4.5V4.5Z", transform })];
}

function loopDiagram(onPick) {
  const edges = EDGES.map(([path, place]) =>
    svg(`g.edge.${place}`, { "data-place": place }, arrowhead(path)),
  );
  const nodes = Object.entries(NODES).map(([place, [x, y, label]]) =>
    svg(
      `g.node.${place}`,
      { "data-place": place, click: () => onPick(place) },
      svg("rect", { x, y: y - 17, width: 100, height: 34, rx: 10 }),
      svg("text", { x: x + 50, y }, label),
    ),
  );
  const wires = svg("g", edges);
  const node = svg(
    "svg.diagram",
    { viewBox: "0 0 838 152", role: "img", "aria-label": "The agent loop" },
    wires,
    nodes,
    svg("text.caption", { x: 510, y: 130 }, "observation"),
    svg("text.caption", { x: 322, y: 30 }, "summary"),
  );

  function light(route, current) {
    for (const part of [...edges, ...nodes]) {
      const { place } = part.dataset;
      const passed = place === "memory" && nodes.includes(part) && route.includes("prompt");
      part.classList.toggle("route", route.includes(place) || passed);
      part.classList.toggle("lit", place === current);
    }
    wires.append(...edges.filter((edge) => edge.classList.contains("route"))); // on top, where paths overlap
  }
  return { node, light };
}
