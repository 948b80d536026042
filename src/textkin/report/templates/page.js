// What every page does: the direction of texts, tips, sorting, moving about a heat map, and keeping names apart.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const around = (x, y, across, down) => ({ left: x - across, right: x + across, top: y - down, bottom: y + down });
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children); // strings become text, never markup
  return node;
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;

// By most of the words. A browser goes by the first letter, which is often that of a handle or a brand.
function direction(text) {
  text = text.replace(/[\u2066\u2067].*?\u2069/g, "");
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word) && !/^@|:\/\//.test(word));
  const lead = 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length - words.length;
  return lead > 0 || (lead === 0 && RIGHT_TO_LEFT.test(words[0])) ? "rtl" : "ltr";
}

// What <bdi> does, for a part of a plain string: it cannot change places with its neighbours.
const isolated = (text) => (RIGHT_TO_LEFT.test(text) ? `${direction(text) === "rtl" ? "\u2067" : "\u2066"}${text}\u2069` : text);

for (const node of all("bdi, [dir=auto]:not(input)")) node.dir = direction(node.textContent);
for (const text of all(".text")) text.parentNode.dir = text.dir;

function showTip(text, x, y) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.replaceChildren(...text.split("\n").map((line) => element("div", { dir: direction(line) }, line)));
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(4, Math.min(x + 12, document.documentElement.clientWidth - width - 4))}px`;
  tip.style.top = `${y + height + 20 > innerHeight ? y - height - 12 : y + 16}px`;
}

function describeCell(cell) {
  const column = cell.closest("table").rows[0].cells[cell.cellIndex];
  return `${isolated(cell.parentNode.cells[0].textContent)} → ${isolated(column.textContent)}: ${cell.textContent || 0}`;
}

for (const type of ["pointermove", "pointerdown"]) {
  addEventListener(type, ({ target, clientX, clientY }) => {
    if (target.matches("canvas")) return;
    const text = target.matches(".heat tbody td") ? describeCell(target) : target.closest("[data-tip]")?.dataset.tip;
    showTip(text, clientX, clientY);
  });
}
for (const type of ["wheel", "focusout"]) addEventListener(type, () => showTip(""));

for (const cell of all(".quoting td")) cell.dataset.heading = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;

for (const button of all(".sort")) {
  button.addEventListener("click", () => {
    const heading = button.parentNode;
    const body = heading.closest("table").tBodies[0];
    const cell = (row) => row.cells[heading.cellIndex];
    const isNumber = "value" in cell(body.rows[0]).dataset;
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
    const compare = isNumber
      ? (a, b) => cell(a).dataset.value - cell(b).dataset.value
      : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent, undefined, { numeric: true });
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.ariaSort = rising ? "ascending" : "descending";
    body.append(...[...body.rows].sort((a, b) => (rising ? compare(a, b) : compare(b, a))));
  });
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

for (const heat of all(".heat")) {
  heat.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key];
    const { rows } = heat.querySelector("table");
    const from = heat.querySelector(".current");
    const to = from ? rows[from.parentNode.rowIndex + down]?.cells[from.cellIndex + across] : rows[1].cells[1];
    if (!to?.matches("tbody td")) return;
    from?.classList.remove("current");
    to.classList.add("current");
    const corner = rows[0].cells[0];
    heat.style.scrollPadding = `${corner.offsetHeight}px 0 0 ${corner.offsetWidth}px`;
    to.scrollIntoView({ block: "nearest", inline: "nearest" });
    const { right, top } = to.getBoundingClientRect();
    showTip(describeCell(to), right, top);
  });
}

// Each name takes the nearest free place around its point. One with no room is left to the tip.
function spreadNames(frame, points = all(".named", frame), tries = 6) {
  const { left, right, top, bottom } = frame.getBoundingClientRect();
  const dots = points.map((point) => {
    const { x, y, width } = point.querySelector("circle").getBoundingClientRect();
    return { x: x + width / 2, y: y + width / 2 };
  });
  // Twelfths of a turn, clockwise from the right. A falling curve passes through the sides of its points.
  const turns = frame.querySelector(".curve") ? [10, 5, 6] : [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4];
  const [taken, homeless] = [[], []];
  points.forEach((point, index) => {
    const [line, , text] = point.children;
    const [{ x, y }, width] = [dots[index], text.getComputedTextLength()];
    const inTheWay = dots.filter((dot) => Math.hypot(dot.x - x, dot.y - y) > 6).map((dot) => around(dot.x, dot.y, 3, 3));
    const others = dots.filter((dot) => dot !== dots[index]).map((dot) => around(dot.x, dot.y, 11, 8));
    const places = [8, 20, 34, 50, 68, 88].flatMap((reach) =>
      turns.map((turn) => {
        const [cos, sin] = [Math.cos((turn * Math.PI) / 6), Math.sin((turn * Math.PI) / 6)];
        const [dx, dy] = [reach * cos, reach * sin];
        const side = Math.sign(Math.round(2 * cos));
        const box = around(x + dx + (side * width) / 2, y + dy + 6 * sin, width / 2 + 2, 7);
        const leader = [];
        for (let along = 9; along < reach; along += 5) leader.push(around(x + along * cos, y + along * sin, 2, 2));
        return { box, leader, dx, dy };
      }),
    );
    const place = places.find(
      ({ box, leader }) =>
        box.left > left + 46 && box.right < right && box.top > top - 4 && box.bottom < bottom - 20 &&
        !others.some((dot) => overlap(box, dot)) &&
        !inTheWay.some((dot) => leader.some((part) => overlap(part, dot))) &&
        ![box, ...leader].some((part) => taken.some((other) => overlap(part, other))),
    );
    text.style.visibility = place ? "" : "hidden";
    line.setAttribute("x2", place?.leader.length ? 0.9 * place.dx : 0);
    line.setAttribute("y2", place?.leader.length ? 0.9 * place.dy : 0);
    if (!place) return homeless.push(point);
    taken.push(place.box, ...place.leader);
    text.setAttribute("x", place.box.left + 2 - x);
    text.setAttribute("y", place.box.top + 11 - y);
  });
  // Those with no room choose first next time, after the winner. The last try goes by rank again.
  const next = tries > 1 ? [...new Set([points[0], ...homeless, ...points])] : undefined;
  if (tries && homeless.length) spreadNames(frame, next, tries - 1);
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => spreadNames(target)));
for (const frame of all(".frame")) resized.observe(frame);
