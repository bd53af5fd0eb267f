/** Drawing a control's curve, with the pointer or the arrow keys. */

/** @import { Range } from "./types" */
import { drawChart, scales } from "./chart.js";
import { ARROWS, byId, drag, make } from "./dom.js";
import { setControl } from "./edits.js";
import { clamp, rounded, titled, upTo } from "./numbers.js";
import { setup, store, update, watch } from "./store.js";

/** @type {Record<string, (along: number) => number>} Shares of the reachable range. */
const SHAPES = {
  Rise: (along) => 0.8 * along,
  Peak: (along) => 0.8 * Math.sin(Math.PI * along ** 1.6),
  Waves: (along) => (0.2 + 0.2 * along) * (1 - Math.cos(5 * Math.PI * along)),
};
const KEY_STEPS = 20;

const lane = byId("curve");
/** @type {number[] | null} The curve as drawn, until the server has it. */
let sketch = null;
let focus = 0;

const count = () => Math.max(1, store.level.segments.length - 1);
const targets = () => sketch ?? store.level.targets[store.charted] ?? [];
/** @returns {Range} */
const reachable = () =>
  store.level.reachable[store.charted] ?? setup.scales[store.charted] ?? [0, Infinity];
/** @param {number} value */
const allowed = (value) => clamp(rounded(value), ...reachable());

function hint() {
  const [low, high] = reachable();
  return low === high
    ? `With what is left out, every segment has ${rounded(low)} for ${store.charted}`
    : `Drag across here to draw a curve of ${store.charted}`;
}

function draw() {
  focus = Math.min(focus, count() - 1);
  const value = targets()[focus];
  const isFree = value === undefined;
  drawChart(targets(), reachable(), focus);
  byId("curve-hint").textContent = isFree && !setup.noRepertoire ? hint() : "";
  lane.ariaValueNow = `${value ?? 0}`;
  lane.ariaValueText = `Segment ${focus + 2}: ${isFree ? "any" : rounded(value)}`;
  clear.disabled = isFree;
}

/** @param {number[]} values */
function show(values) {
  sketch = values;
  draw();
}

async function submit() {
  const sent = sketch;
  await setControl(store.charted, sent);
  if (sketch === sent) sketch = null;
  draw();
}

/** @param {PointerEvent} down */
function startStroke(down) {
  if (down.button) return;
  const { at } = scales();
  /** @type {(number | undefined)[]} */
  const values = upTo(count()).map((index) => targets()[index]);
  /** @type {{ index: number, value: number } | undefined} */
  let last;
  /** @param {PointerEvent} event */
  const extend = (event) => {
    const { segment, value } = at(event);
    const index = clamp(segment - 1, 0, count() - 1);
    const from = last ?? { index, value };
    const steps = Math.abs(index - from.index);
    for (const step of upTo(steps || 1)) {
      const share = steps ? step / steps : 0;
      const place = index + Math.sign(from.index - index) * step;
      values[place] = allowed(value + share * (from.value - value));
    }
    last = { index, value };
    // A first stroke goes on level beyond its ends.
    const drawn = values.filter((each) => each !== undefined);
    const first = values.indexOf(drawn[0]);
    show(values.map((each, place) => each ?? drawn[place < first ? 0 : drawn.length - 1]));
  };
  drag(lane, down, extend, submit);
}

/** @param {KeyboardEvent} event */
function nudge(event) {
  const [across, down] = ARROWS[event.key] ?? [];
  if (across === undefined || down === undefined) return;
  event.preventDefault();
  focus = clamp(focus + across, 0, count() - 1);
  if (!down) return draw();
  const [low, high] = reachable();
  const values = upTo(count()).map(
    (index) => targets()[index] ?? allowed(scales().made[index + 1] ?? low),
  );
  values[focus] = allowed(values[focus] - (down * (high - low)) / KEY_STEPS);
  show(values);
}

/** @param {string} name */
function controlChip(name) {
  const radio = make("input", { type: "radio", name: "charted" });
  radio.onchange = () => update({ charted: name });
  watch(["charted"], () => {
    radio.checked = store.charted === name;
  });
  return make("label", { className: "chip" }, radio, titled(name));
}

/** @param {string} name */
function shapeButton(name) {
  const onclick = () => {
    const [low, high] = reachable();
    const alongs = upTo(count()).map((index) => index / (count() - 1 || 1));
    show(alongs.map((along) => allowed(low + (high - low) * SHAPES[name](along))));
    submit();
  };
  const [title, disabled] = ["Use a ready-made curve", Boolean(setup.noRepertoire)];
  return make("button", { type: "button", className: "raised", title, onclick, disabled }, name);
}

const clear = make("button", { type: "button" }, "Clear");
clear.onclick = () => setControl(store.charted, null);
byId("curve-controls").append(...setup.controls.map(controlChip));
byId("curve-shapes").append(...Object.keys(SHAPES).map(shapeButton), clear);
lane.ariaDisabled = `${Boolean(setup.noRepertoire)}`;
if (!setup.noRepertoire) {
  lane.onpointerdown = startStroke;
  lane.onkeydown = nudge;
  lane.onkeyup = ({ key }) => sketch && ARROWS[key]?.[1] && submit();
}
watch(["charted"], () => {
  sketch = null;
});
watch(["level", "charted"], draw);
new ResizeObserver(draw).observe(lane);
