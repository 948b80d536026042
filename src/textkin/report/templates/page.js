// What every page does: tips, sorting, moving about a heat map, and keeping names apart.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

function showTip(text, x, y) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(4, Math.min(x + 12, document.documentElement.clientWidth - width - 4))}px`;
  tip.style.top = `${y + height + 20 > innerHeight ? y - height - 12 : y + 16}px`;
}

function describeCell(cell) {
  const column = cell.closest("table").rows[0].cells[cell.cellIndex];
  return `${cell.parentNode.cells[0].textContent} → ${column.textContent}: ${cell.textContent || 0}`;
}

for (const type of ["pointermove", "pointerdown"]) {
  addEventListener(type, ({ target, clientX, clientY }) => {
    if (target.matches("canvas")) return;
    const text = target.matches(".heat tbody td") ? describeCell(target) : target.closest("[data-tip]")?.dataset.tip;
    showTip(text, clientX, clientY);
  });
}
for (const type of ["wheel", "focusout"]) addEventListener(type, () => showTip(""));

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
function spreadNames(frame) {
  const points = all(".named", frame);
  const plot = frame.firstElementChild.getBoundingClientRect();
  const dots = points.map((point) => point.querySelector("circle").getBoundingClientRect());
  const taken = [...dots];
  points.forEach((point, index) => {
    const [line, , text] = point.children;
    const width = text.getComputedTextLength();
    const [x, y] = [dots[index].x + dots[index].width / 2, dots[index].y + dots[index].height / 2];
    const places = [8, 20, 34, 50, 68].flatMap((reach) =>
      [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4].map((hour) => {
        const [cos, sin] = [Math.cos((hour * Math.PI) / 6), Math.sin((hour * Math.PI) / 6)];
        const left = x + reach * cos - (cos > 0.1 ? 0 : cos < -0.1 ? width : width / 2);
        const top = y + (reach + 6) * sin - 7;
        return { left, top, right: left + width, bottom: top + 14, reach, cos, sin };
      }),
    );
    const place = places.find(
      (box) =>
        box.left > plot.left && box.right < plot.right + 16 && box.top > plot.top - 12 && box.bottom < plot.bottom + 4 &&
        !taken.some((other) => overlap(box, other)),
    );
    text.style.visibility = place ? "" : "hidden";
    const reach = place?.reach > 8 ? place.reach - 2 : 0;
    line.setAttribute("x2", reach && reach * place.cos);
    line.setAttribute("y2", reach && reach * place.sin);
    if (!place) return;
    taken.push(place);
    text.setAttribute("x", place.left - x);
    text.setAttribute("y", place.top - y + 11);
  });
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => spreadNames(target)));
for (const frame of all(".frame")) resized.observe(frame);
