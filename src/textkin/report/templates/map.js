
// The map: a dot per document on a canvas, with the clusters' names over it.

const data = JSON.parse(byId("data").textContent);
const everyRow = data.ids.map((_, row) => row);
const colourOf = (label) => data.colours[label] ?? "#aab2be";
const nameOf = (label) => data.names[label] ?? "in no cluster";
const members = new Map(data.labels.map((label) => [label, []]));
for (const row of everyRow) members.get(data.labels[row]).push(row);
const largestFirst = [...members.keys()].sort((a, b) => (data.sizes[b] ?? 0) - (data.sizes[a] ?? 0) || a - b);

const caption = (row) => `${isolated(data.ids[row])} · ${isolated(nameOf(data.labels[row]))}`;

const canvas = document.querySelector("canvas");
const view = { x: 0, y: 0, scale: 1, wholeScale: 1, lit: null, chosen: null, framed: everyRow };
const onScreen = ([x, y]) => [x * view.scale + view.x, y * view.scale + view.y];

const MOST_NAMES = 1000;
const tags = largestFirst.filter((label) => label >= 0).slice(0, MOST_NAMES).map((label) => {
  const [first, ...rest] = nameOf(label).split(/(?=, )/);
  const button = element("button", { dir: direction(nameOf(label)), tabIndex: -1 }, first, element("span", {}, ...rest));
  button.dataset.tip = nameOf(label);
  button.dataset.cluster = label;
  button.style.setProperty("--mark", colourOf(label));
  return { label, button };
});
byId("names").append(...tags.map(({ button }) => button));
const measureNames = () => tags.forEach((tag) => (tag.size = [tag.button.offsetWidth, tag.button.offsetHeight]));
measureNames();

function frame(rows) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const fit = (some, trimmed) => {
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const sorted = Float32Array.from(some, (row) => data.places[row][axis]).sort();
      const skipped = Math.floor(sorted.length * trimmed);
      return [sorted[skipped], sorted.at(-1 - skipped)];
    });
    const scale = Math.min((0.92 * width) / (right - left || 0.1), (height - 70) / (bottom - top || 0.1));
    return [(left + right) / 2, (top + bottom) / 2, scale];
  };
  view.wholeScale = fit(everyRow, 0)[2];
  const [x, y, scale] = fit(rows, rows === everyRow ? 0 : 0.05); // a few strays must not spoil the close-up
  view.scale = rows === everyRow ? scale : Math.max(view.wholeScale, Math.min(0.6 * scale, 8 * view.wholeScale));
  Object.assign(view, { x: width / 2 - x * view.scale, y: height / 2 - y * view.scale, framed: rows });
  redraw();
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  factor = Math.min(Math.max(factor, view.wholeScale / 2 / view.scale), (200 * view.wholeScale) / view.scale);
  view.scale *= factor;
  move((view.x - x) * (factor - 1), (view.y - y) * (factor - 1));
}

function move(across, down) {
  view.x += across;
  view.y += down;
  redraw();
}

let waiting = 0;
function redraw() {
  waiting ||= requestAnimationFrame(() => {
    waiting = 0;
    drawDots();
    drawNames();
  });
}

function drawDots() {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.style.touchAction = view.scale > view.wholeScale ? "none" : ""; // else a finger scrolls the page
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [ink, unlit] = ["--ink", "--unlit"].map((name) => getComputedStyle(canvas).getPropertyValue(name));
  const size = Math.min(6, Math.max(1.1, Math.sqrt((width * view.scale) / view.wholeScale / everyRow.length) * 3.6));
  const dots = (rows, radius, alpha, colour) => {
    pen.globalAlpha = alpha;
    for (const row of rows) {
      const [x, y] = onScreen(data.places[row]);
      if (x < -9 || y < -9 || x > width + 9 || y > height + 9) continue;
      pen.fillStyle = colour ?? colourOf(data.labels[row]);
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  };
  dots(everyRow, size, 0.8, view.lit && unlit);
  if (view.lit) dots(view.lit, view.lit.length < 300 ? Math.max(size, 3.5) : size + 0.4, 0.9);
  if (view.chosen === null) return;
  const near = data.neighbours[view.chosen].map(([row]) => row);
  pen.beginPath();
  for (const row of near) {
    pen.moveTo(...onScreen(data.places[view.chosen]));
    pen.lineTo(...onScreen(data.places[row]));
  }
  pen.strokeStyle = ink;
  pen.stroke();
  for (const [rows, radius] of [[near, Math.max(size, 3)], [[view.chosen], Math.max(size, 4) + 2]]) {
    dots(rows, radius + 1.5, 1, ink);
    dots(rows, radius, 1);
  }
}

// Larger clusters are named first, by one phrase if the map is crowded. Zooming in makes room for the rest.
function drawNames() {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const taken = [{ left: width - 48, right: width, top: 0, bottom: 108 }];
  if (view.chosen !== null) taken.push(around(...onScreen(data.places[view.chosen]), 14, 14));
  const lit = view.lit && new Set(view.lit.map((row) => data.labels[row]));
  const roomPerName = (width * height * (view.scale / view.wholeScale) ** 2) / (lit?.size ?? tags.length);
  const isCrowded = roomPerName < 18000;
  if (byId("names").classList.contains("short") !== isCrowded) {
    byId("names").classList.toggle("short");
    measureNames();
  }
  const gap = roomPerName < 6000 ? 8 : 2;
  // On a sparse map every dot counts, so a name steps aside for them.
  const dots = everyRow.length < 400 ? data.places.map((place) => around(...onScreen(place), 4, 4)) : [];
  const hidden = (box) => dots.filter((dot) => overlap(box, dot)).length;
  const shifts = gap > 2 ? [0] : [0, -12, 12, -24, 24, -36, 36, ...(dots.length ? [-50, 50, -65, -80] : [])];
  for (const { label, button, size } of tags) {
    const radius = data.cores[label][2] * view.scale;
    const [x, middle] = onScreen(data.cores[label]);
    const y = radius < 24 ? middle - radius - size[1] / 2 - 4 : middle; // a small cluster would vanish under its name
    const across = Math.min(Math.max(x, size[0] / 2 + 4), width - size[0] / 2 - 4);
    const box = x > 0 && x < width && (!lit || lit.has(label)) && shifts
      .map((shift) => around(across, y + shift, size[0] / 2 + gap, size[1] / 2 + gap))
      .sort((a, b) => hidden(a) - hidden(b))
      .find((box) => box.top > 0 && box.bottom < height && !taken.some((other) => overlap(box, other)));
    button.style.visibility = box ? "" : "hidden";
    if (!box) continue;
    taken.push(box);
    button.style.translate = `${Math.round(box.left + gap)}px ${Math.round(box.top + gap)}px`;
  }
}

function dotAt({ offsetX, offsetY, pointerType }) {
  let [best, reach] = [null, pointerType === "touch" ? 20 : 10];
  for (const row of everyRow) {
    const [x, y] = onScreen(data.places[row]);
    const distance = Math.hypot(x - offsetX, y - offsetY);
    if (distance < reach) [best, reach] = [row, distance];
  }
  return best;
}

const pointers = new Map();
let dragged = 0;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  dragged = 0;
});
canvas.addEventListener("pointermove", (event) => {
  const [from, to] = [pointers.get(event.pointerId), [event.offsetX, event.offsetY]];
  const row = from ? null : dotAt(event);
  canvas.style.cursor = row === null ? "" : "pointer";
  const tip = row === null ? "" : `${caption(row)}\n${opening(row, 0, 140)}`;
  showTip(tip, event.clientX, event.clientY);
  if (!from) return;
  const other = [...pointers.values()].find((pointer) => pointer !== from);
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  if (other) zoom(apart(to, other) / apart(from, other) || 1, ...other);
  else move(to[0] - from[0], to[1] - from[1]);
  dragged += apart(from, to);
  pointers.set(event.pointerId, to);
});
for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => pointers.delete(event.pointerId));
canvas.addEventListener("click", (event) => {
  const row = dragged < 5 ? dotAt(event) : null;
  if (row !== null) read(row);
});

// While the page is scrolling past, the map must not catch the wheel.
let lastScroll = -Infinity;
addEventListener("scroll", () => (lastScroll = performance.now()));
byId("map").addEventListener("wheel", (event) => {
  const isWhole = view.scale <= view.wholeScale && event.deltaY > 0;
  if (!event.ctrlKey && (isWhole || performance.now() - lastScroll < 400)) return;
  event.preventDefault();
  const { left, top } = canvas.getBoundingClientRect();
  const factor = Math.exp(-event.deltaY * (event.ctrlKey || event.deltaMode ? 0.015 : 0.003));
  zoom(Math.max(Math.min(factor, 2), view.wholeScale / view.scale), event.clientX - left, event.clientY - top);
}, { passive: false });

canvas.addEventListener("keydown", (event) => {
  const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(factor || ARROWS[event.key])) return;
  event.preventDefault();
  if (factor) zoom(factor);
  else move(...ARROWS[event.key].map((step) => -60 * step));
});
byId("zoom-in").addEventListener("click", () => zoom(1.6));
byId("zoom-out").addEventListener("click", () => zoom(1 / 1.6));
byId("zoom-all").addEventListener("click", () => frame(everyRow));

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
new ResizeObserver(() => {
  measureNames();
  frame(view.framed);
}).observe(canvas);
