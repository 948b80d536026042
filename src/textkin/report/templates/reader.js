
// The panel beside the map: the clusters, a list of documents, or one document and its neighbours.

const [search, panel] = [byId("search"), byId("panel")];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const LISTED_AT_ONCE = 50;
let patterns = [];
let steps = {};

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
  return element("span", { className: "line" }, dot, element("span", { className }, title), element("small", {}, aside));
}

function clusterEntry(label) {
  const size = (data.sizes[label] ?? data.n_outside).toLocaleString("en");
  const entry = element("button", { className: "entry" }, line(label, isolated(nameOf(label)), size));
  entry.dataset.cluster = label;
  return entry;
}

function documentEntry(row, score = "") {
  const found = patterns.length && data.texts ? data.texts[row].search(patterns[0]) : 0;
  const start = found > 40 ? found - 25 + data.texts[row].slice(found - 25, found).indexOf(" ") + 1 : 0;
  const part = opening(row, start, 160);
  const text = element("span", { className: "clamp", dir: direction(part) }, ...marked(part));
  const title = line(data.labels[row], caption(row), score, "id");
  const entry = element("button", { className: "entry" }, title, text);
  entry.dataset.document = row;
  return entry;
}

// A list keeps its entries while something else is shown, so that Back returns to the same place.
function makeList(status, items, entry, lit) {
  const [node, more] = [element("div", {}), element("button", { className: "entry" })];
  const list = { status, items, lit, node, entries: [], place: -1, scrollTop: 0 };
  list.extend = (count) => {
    const added = items.slice(list.entries.length, count).map((item) => entry(item));
    node.append(...added);
    list.entries.push(...added);
    more.textContent = `Show more (${(items.length - list.entries.length).toLocaleString("en")} left)`;
    if (list.entries.length < items.length) node.append(more);
    else more.remove();
    return added;
  };
  more.addEventListener("click", () => list.extend(list.entries.length + LISTED_AT_ONCE)[0].focus());
  list.extend(LISTED_AT_ONCE);
  return list;
}

function show(status, children, chosen = null) {
  for (const one of [clusters, list]) if (one.node.isConnected) one.scrollTop = panel.scrollTop;
  byId("status").textContent = status;
  byId("back").hidden = list === clusters && chosen === null;
  byId("previous").hidden = byId("next").hidden = chosen === null;
  panel.replaceChildren(...children);
  panel.scrollTop = 0;
  Object.assign(view, { lit: list.lit, chosen });
  redraw();
}

function showList(shown) {
  list = shown;
  if (list === clusters) [search.value, patterns] = ["", []];
  show(list.status, [list.node]);
  panel.scrollTop = list.scrollTop;
}

// Marks the entry that was opened last, and brings it into the panel without moving the page.
function returnToPlace() {
  list.extend(list.place + 1);
  const entry = list.entries[list.place];
  list.node.querySelector("[aria-current]")?.removeAttribute("aria-current");
  (entry ?? panel).focus({ preventScroll: true });
  if (!entry) return;
  entry.ariaCurrent = "true";
  const lowest = entry.offsetTop + entry.offsetHeight - panel.clientHeight;
  panel.scrollTop = Math.min(Math.max(panel.scrollTop, lowest), entry.offsetTop);
}

const listDocuments = (status, rows) => showList(makeList(status, rows, documentEntry, rows));

function centralFirst(label) {
  const [x, y] = data.cores[label] ?? [0, 0];
  const fromCore = (row) => Math.hypot(data.places[row][0] - x, data.places[row][1] - y);
  return members.get(label).sort((a, b) => fromCore(a) - fromCore(b));
}

function read(row) {
  // Previous and Next follow the open list, also after a detour to a neighbour; with none, the cluster.
  const rows = list === clusters ? centralFirst(data.labels[row]) : list.items;
  const found = rows.indexOf(row);
  if (found >= 0 && list !== clusters) list.place = found;
  const place = found >= 0 ? found : list.place;
  steps = { previous: rows[place - 1], next: rows[place + 1] };
  for (const [id, to] of Object.entries(steps)) byId(id).ariaDisabled = to === undefined;

  const near = data.neighbours[row].map(([other, score]) => documentEntry(other, String(score)));
  const lines = data.texts?.[row].split(/(?<=\n)/).map((part) => element("span", { dir: direction(part) }, ...marked(part)));
  const text = lines ? element("p", { className: "reading scroll", tabIndex: 0 }, ...lines) : "";
  const children = [element("h3", {}, isolated(data.ids[row])), clusterEntry(data.labels[row]), text];
  const heading = near.length ? `Nearest documents, by ${data.unit}` : "No other document is like it";
  const status = found < 0 ? "Document" : `${(found + 1).toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  show(status, [...children, element("h3", {}, heading), ...near], row);
  const [x, y] = onScreen(data.places[row]);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  if (x < 0 || y < 0 || x > width || y > height) move(width / 2 - x, height / 2 - y);
}

search.addEventListener("input", () => {
  const words = search.value.split(/\s+/).filter(Boolean);
  frame(everyRow);
  if (!words.length) return showList(clusters);
  patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu"));
  const body = (row) => data.texts?.[row] ?? nameOf(data.labels[row]);
  const rows = everyRow.filter((row) => patterns.every((pattern) => pattern.test(data.ids[row]) || pattern.test(body(row))));
  rows.sort((a, b) => (data.ids[b] === search.value) - (data.ids[a] === search.value));
  listDocuments(`${counted(rows.length, "document")} found`, rows);
});

byId("back").addEventListener("click", () => {
  if (view.chosen === null) frame(everyRow);
  showList(view.chosen === null ? clusters : list);
  returnToPlace();
});
for (const id of ["previous", "next"]) byId(id).addEventListener("click", () => steps[id] !== undefined && read(steps[id]));

addEventListener("click", ({ target }) => {
  const chosen = target.closest("[data-cluster], [data-subtopic], [data-document]")?.dataset;
  if (!chosen) return;
  if (target.closest(".card")) {
    showList(clusters);
    byId("explorer").scrollIntoView();
  }
  if (chosen.document) read(Number(chosen.document));
  else if (chosen.subtopic) {
    const rows = everyRow.filter((row) => data.subtopics.labels[row] === Number(chosen.subtopic));
    const sampled = data.sizes.reduce((a, b) => a + b) > everyRow.length ? " in the sample" : "";
    listDocuments(`${isolated(data.subtopics.names[chosen.subtopic])}: ${counted(rows.length, "document")}${sampled}`, rows);
    if (rows.length) frame(rows);
  } else {
    const rows = centralFirst(Number(chosen.cluster));
    clusters.place = largestFirst.indexOf(Number(chosen.cluster));
    [search.value, patterns] = ["", []];
    const sampled = data.sizes[chosen.cluster] > rows.length ? " in the sample" : "";
    listDocuments(`${isolated(nameOf(chosen.cluster))}: ${counted(rows.length, "document")}${sampled}`, rows);
    frame(rows);
  }
  panel.focus({ preventScroll: true });
});

const clusters = makeList("Clusters, largest first", largestFirst, clusterEntry, null);
let list = clusters;
showList(clusters);
