/** The repertoire as a map: a grid over two measures, whose cells open into their segments. */

/** @import { Segment } from "./types" */
import { card } from "./art.js";
import { ARROWS, button, byId, make } from "./dom.js";
import { edit } from "./edits.js";
import { counted, rounded, titled, upTo } from "./numbers.js";
import { chosenSegment } from "./proposals.js";
import { requestJson } from "./server.js";
import { setup, store } from "./store.js";

const [MOST_ACROSS, MOST_UP] = [9, 6];
const PAGE = 24;

const dialog = byId("map", HTMLDialogElement);
const [grid, list] = [byId("map-grid"), byId("map-list")];
const selects = ["map-x", "map-y"].map((id) => byId(id, HTMLSelectElement));
/** @type {Segment[]} */
let repertoire = [];

/**
 * Cuts a measure into bins of one round width. The last also takes the few that lie far out.
 * @param {Segment[]} segments
 * @param {string} name
 * @param {number} most
 */
function axis(segments, name, most) {
  const values = segments.map(({ measures }) => measures[name]).sort((a, b) => a - b);
  const isCount = values.every(Number.isInteger);
  const [least, high] = [values[0], values[Math.floor(0.99 * values.length)]];
  const widths = [...(isCount ? [] : [0.1, 0.2, 0.25, 0.5]), 1, 2, 3, 4, 5, 10, 20, 50];
  /** @type {(value: number, width: number) => number} */
  const step = (value, width) => Math.floor(value / width + 1e-6);
  const width = widths.find((each) => step(high, each) - step(least, each) < most) ?? 100;
  const first = step(least, width);
  const count = step(high, width) - first + 1;
  const labels = upTo(count).map((bin) => {
    const low = rounded(width * (first + bin));
    if (bin === count - 1) return `${low}+`;
    return isCount && width === 1 ? `${low}` : `${low}–${rounded(low + width - Number(isCount))}`;
  });
  /** @param {Segment} segment */
  const binOf = ({ measures }) => Math.min(step(measures[name], width) - first, count - 1);
  return { name, labels, binOf };
}

/**
 * @param {HTMLElement} element
 * @param {string} area its rows and columns in the grid
 */
function placed(element, area) {
  element.style.gridArea = area;
  return element;
}

function drawGrid() {
  const { without } = store.order;
  const segments = repertoire.filter(({ measures }) => without.every((name) => !measures[name]));
  const banned = without.length ? ` without ${without.join(", ").replace("_", "-")}` : "";
  byId("map-hint").textContent =
    `${counted(segments.length, "segment")}${banned}. Choose a cell, and then a segment from it.`;
  grid.replaceChildren();
  listSegments([], "");
  if (!segments.length) return;
  const x = axis(segments, selects[0].value, MOST_ACROSS);
  const y = axis(segments, selects[1].value, MOST_UP);
  const [across, up] = [x.labels.length, y.labels.length];
  grid.style.setProperty("--across", `${across}`);
  grid.style.setProperty("--up", `${up}`);
  /** @type {(className: string, text: string, area: string) => HTMLElement} */
  const label = (className, text, area) => placed(make("span", { className }, text), area);
  grid.append(
    label("axis upright", titled(y.name), `1 / 1 / span ${up}`),
    label("axis", titled(x.name), `${up + 2} / 3 / auto / span ${across}`),
    ...y.labels.map((text, bin) => label("tick", text, `${up - bin} / 2`)),
    ...x.labels.map((text, bin) => label("tick", text, `${up + 1} / ${bin + 3}`)),
  );
  for (const [row, height] of y.labels.entries()) {
    const inRow = segments.filter((each) => y.binOf(each) === row);
    for (const [column, breadth] of x.labels.entries()) {
      const members = inRow.filter((each) => x.binOf(each) === column);
      const element = cell(members, `${titled(x.name)} ${breadth}, ${y.name} ${height}`);
      element.dataset.place = `${column} ${row}`;
      grid.append(placed(element, `${up - row} / ${column + 3}`));
    }
  }
  const present = store.level.segments[chosenSegment()];
  (cellAt(x.binOf(present), y.binOf(present)) ?? grid.querySelector("button"))?.click();
}

/** @type {(column: number, row: number) => HTMLElement | null} */
const cellAt = (column, row) => grid.querySelector(`button[data-place="${column} ${row}"]`);

/**
 * @param {Segment[]} members
 * @param {string} title
 */
function cell(members, title) {
  if (!members.length) return make("div", { className: "vacant" });
  const element = card(members[0], `${members.length}`);
  element.classList.add("cell");
  element.ariaLabel = element.title = `${title}: ${counted(members.length, "segment")}`;
  element.onclick = () => {
    for (const each of grid.querySelectorAll("button")) {
      each.ariaPressed = `${each === element}`;
      each.tabIndex = each === element ? 0 : -1;
    }
    listSegments(members, title);
  };
  return element;
}

/**
 * @param {Segment[]} members
 * @param {string} title
 */
function listSegments(members, title) {
  byId("map-choice").textContent = title;
  list.replaceChildren();
  list.scrollTop = 0;
  // A cell may hold a thousand, so they are drawn as the list is scrolled.
  list.onscroll = () => {
    if (list.scrollTop + 2 * list.clientHeight < list.scrollHeight) return;
    const shown = list.children.length;
    list.append(...members.slice(shown, shown + PAGE).map(choice));
  };
  list.append(...members.slice(0, PAGE).map(choice));
}

/** @param {Segment} segment */
function choice(segment) {
  const element = card(segment);
  element.onclick = () => {
    dialog.close();
    edit("place", { segment: chosenSegment(), text: segment.text });
  };
  return element;
}

grid.onkeydown = (event) => {
  const [across, down] = ARROWS[event.key] ?? [];
  const place = /** @type {HTMLElement} */ (event.target).dataset.place;
  if (across === undefined || down === undefined || !place) return;
  event.preventDefault();
  const [column, row] = place.split(" ").map(Number);
  const onward = upTo(MOST_ACROSS).map((n) =>
    cellAt(column + across * (n + 1), row - down * (n + 1)),
  );
  const next = onward.find(Boolean);
  next?.focus();
  next?.click();
};

const names = [...new Set([...setup.controls, ...setup.bans])];
selects.forEach((select, index) => {
  select.append(...names.map((value) => make("option", { value }, titled(value))));
  select.value = ["difficulty", "height"][index];
  select.onchange = drawGrid;
});
button("browse").disabled = Boolean(setup.noRepertoire);
button("browse").onclick = async () => {
  byId("map-title").textContent = `Replace segment ${chosenSegment() + 1}`;
  byId("map-hint").textContent = "Fetching the repertoire…";
  dialog.showModal();
  if (!repertoire.length) repertoire = await requestJson("repertoire");
  drawGrid();
  /** @type {HTMLElement | null} */ (grid.querySelector('[aria-pressed="true"]'))?.focus();
};
