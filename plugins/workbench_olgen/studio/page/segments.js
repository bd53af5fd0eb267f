/** The level as a row of segments. Only those near the window are drawn. */

import { drawTiles, penOf, ROWS, SEGMENT, unpacked } from "./art.js";
import { byId, drag, make, shape } from "./dom.js";
import { toggleLock } from "./edits.js";
import { listed } from "./measures.js";
import { store, update, watch } from "./store.js";
import { levelPoint, select, stage } from "./viewport.js";

const CLICK_SLACK = 4;

/** @type {SegmentView[]} */
const views = [];
const nearness = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const view = views.find(({ element }) => element === target);
      if (view) view.isNear = isIntersecting;
      view?.draw();
    }
  },
  { root: stage, rootMargin: "0px 100%" },
);

/** One place in the level, whatever segment stands there. */
class SegmentView {
  isNear = false;
  #canvas = make("canvas", { width: 0 });
  #lock = make("button", { type: "button", tabIndex: -1 });
  #measures = make("dl", { className: "measures" });
  #drawn = "";
  #measured = {};

  /** @param {number} index */
  constructor(index) {
    this.index = index;
    this.#lock.onclick = () => toggleLock(index);
    const header = make("header", {}, `${index + 1}`, this.#lock);
    this.element = make("li", { className: "segment" }, header, this.#canvas, this.#measures);
  }

  describe() {
    const { index, element } = this;
    const { measures } = store.level.segments[index];
    const isLocked = store.level.locks.includes(index);
    element.style.setProperty("--columns", `${measures.columns}`);
    element.classList.toggle("locked", isLocked);
    this.#lock.ariaLabel = `${isLocked ? "Unlock" : "Lock"} segment ${index + 1}`;
    this.#lock.replaceChildren(
      make("span", {}, isLocked ? "Locked" : "Lock"),
      shape("svg", {}, shape("use", { href: isLocked ? "#i-locked" : "#i-unlocked" })),
    );
  }

  draw() {
    if (store.playing) return;
    const { measures } = this.#shown();
    if (measures !== this.#measured) this.#measures.replaceChildren(...listed(measures));
    this.#measured = measures;
    const tiles = this.isNear ? this.#tiles() : new Uint8Array();
    const size = Math.round(store.tile * devicePixelRatio);
    const key = `${size} ${tiles}`;
    if (key === this.#drawn) return;
    this.#drawn = key;
    Object.assign(this.#canvas, { width: (size * tiles.length) / ROWS, height: size * ROWS });
    drawTiles(penOf(this.#canvas), tiles, size);
  }

  #shown() {
    const preview = this.index === store.selected ? store.preview : null;
    return preview ?? store.level.segments[this.index];
  }

  #tiles() {
    const tiles = unpacked(this.#shown().picture);
    const columns = tiles.length / ROWS;
    for (const { cells, brush } of store.strokes) {
      for (const [row, column] of cells) {
        brush.icon[0].forEach((tile, offset) => {
          const within = column + offset - SEGMENT * this.index;
          if (within >= 0 && within < columns) tiles[columns * row + within] = tile;
        });
      }
    }
    return tiles;
  }
}

watch(["level"], () => {
  const count = store.level.segments.length;
  for (const { element } of views.splice(count)) {
    nearness.unobserve(element);
    element.remove();
  }
  while (views.length < count) {
    const view = new SegmentView(views.length);
    views.push(view);
    byId("segments").append(view.element);
    nearness.observe(view.element);
  }
  for (const view of views) view.describe();
});
watch(["level", "tile", "strokes", "preview", "selected", "tool", "playing"], () => {
  const selected = store.tool === "paint" ? null : store.selected;
  for (const view of views) {
    view.element.classList.toggle("selected", view.index === selected);
    view.draw();
  }
});

// A drag moves the level, and a click chooses a segment.
stage.addEventListener("pointerdown", (down) => {
  const target = /** @type {Element} */ (down.target);
  const paints = store.tool === "paint" && down.button !== 1 && !target.closest("header");
  if (paints || down.button === 2 || target === stage || target.closest("button")) return;
  const [left, top] = [stage.scrollLeft + down.clientX, stage.scrollTop + down.clientY];
  let hasMoved = false;
  /** @param {PointerEvent} event */
  const pan = ({ clientX, clientY }) => {
    hasMoved ||= Math.hypot(clientX - down.clientX, clientY - down.clientY) > CLICK_SLACK;
    if (hasMoved) stage.scrollTo(left - clientX, top - clientY);
  };
  drag(stage, down, pan, () => {
    if (hasMoved || down.button) return;
    select(Math.floor(levelPoint(down).column / SEGMENT));
    update({ tool: "segment" });
  });
});
