
// The panel beside the map: the clusters, a list of documents, or one document and its neighbours.

const search = byId("search");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const LISTED_AT_ONCE = 50;
let patterns = [];
let backToList = listClusters;

function opening(row, start, length) {
  const text = data.texts?.[row] ?? "";
  const part = text.slice(start, start + length).replace(/\s+/g, " ");
  return `${start ? "…" : ""}${part}${start + length < text.length ? "…" : ""}`;
}

function marked(text) {
  if (!patterns.length) return [text];
  const parts = text.split(new RegExp(`(${patterns.map(({ source }) => source).join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

function line(label, title, aside, className = "") {
  const dot = element("i", {});
  dot.style.background = colourOf(label);
  return element("span", { className: "line" }, dot, element("bdi", { className }, title), element("small", {}, aside));
}

function clusterEntry(label) {
  const size = (data.sizes[label] ?? data.n_outside).toLocaleString("en");
  const entry = element("button", { className: "entry" }, line(label, nameOf(label), size));
  entry.dataset.cluster = label;
  return entry;
}

function documentEntry(row, score = "") {
  const found = patterns.length && data.texts ? data.texts[row].search(patterns[0]) : 0;
  const text = element("span", { className: "clamp", dir: "auto" }, ...marked(opening(row, found > 40 ? found - 25 : 0, 160)));
  const title = line(data.labels[row], `${data.ids[row]} · ${nameOf(data.labels[row])}`, score, "id");
  const entry = element("button", { className: "entry" }, title, text);
  entry.dataset.document = row;
  return entry;
}

function entries(items, entry) {
  const rest = items.slice(LISTED_AT_ONCE);
  const more = element("button", { className: "entry" }, `Show more (${rest.length.toLocaleString("en")} left)`);
  more.addEventListener("click", () => {
    const next = entries(rest, entry);
    more.replaceWith(...next);
    next[0].focus();
  });
  return [...items.slice(0, LISTED_AT_ONCE).map((item) => entry(item)), ...(rest.length ? [more] : [])];
}

function show(status, children, lit, chosen = null) {
  byId("status").textContent = status;
  byId("back").hidden = !lit && chosen === null;
  byId("panel").replaceChildren(...children);
  byId("panel").scrollTop = 0;
  Object.assign(view, { lit, chosen });
  redraw();
}

function listClusters() {
  [search.value, patterns, backToList] = ["", [], listClusters];
  show("Clusters, largest first", entries(largestFirst, clusterEntry), null);
}

function listDocuments(status, rows) {
  backToList = () => show(status, entries(rows, documentEntry), rows);
  backToList();
}

function read(row) {
  const near = data.neighbours[row].map(([other, score]) => documentEntry(other, String(score)));
  const text = data.texts && element("p", { className: "reading scroll", dir: "auto", tabIndex: 0 }, ...marked(data.texts[row]));
  const children = [element("h3", { dir: "auto" }, data.ids[row]), clusterEntry(data.labels[row]), text ?? ""];
  const heading = near.length ? `Nearest documents, by ${data.unit}` : "No other document is like it";
  show("Document", [...children, element("h3", {}, heading), ...near], view.lit, row);
  const [x, y] = onScreen(data.places[row]);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  if (x < 0 || y < 0 || x > width || y > height) move(width / 2 - x, height / 2 - y);
}

search.addEventListener("input", () => {
  const words = search.value.split(/\s+/).filter(Boolean);
  if (!words.length) return search.value ? undefined : listClusters();
  patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu"));
  const body = (row) => data.texts?.[row] ?? nameOf(data.labels[row]);
  const rows = everyRow.filter((row) => patterns.every((pattern) => pattern.test(data.ids[row]) || pattern.test(body(row))));
  rows.sort((a, b) => (data.ids[b] === search.value) - (data.ids[a] === search.value));
  listDocuments(`${counted(rows.length, "document")} found`, rows);
  frame(everyRow);
});

byId("back").addEventListener("click", () => {
  if (view.chosen !== null) backToList();
  else {
    listClusters();
    frame(everyRow);
  }
  byId("panel").focus({ preventScroll: true });
});

addEventListener("click", ({ target }) => {
  const chosen = target.closest("[data-cluster], [data-document]")?.dataset;
  if (!chosen) return;
  if (target.closest(".card")) {
    listClusters();
    byId("explorer").scrollIntoView();
  }
  if (chosen.document) read(Number(chosen.document));
  else {
    const [x, y] = data.cores[chosen.cluster] ?? [0, 0];
    const fromCore = (row) => Math.hypot(data.places[row][0] - x, data.places[row][1] - y);
    const rows = members.get(Number(chosen.cluster)).sort((a, b) => fromCore(a) - fromCore(b));
    [search.value, patterns] = ["", []];
    const sampled = data.sizes[chosen.cluster] > rows.length ? " in the sample" : "";
    listDocuments(`${nameOf(chosen.cluster)}: ${counted(rows.length, "document")}${sampled}`, rows);
    frame(rows);
  }
  byId("panel").focus({ preventScroll: true });
});

listClusters();
