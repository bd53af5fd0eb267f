/** The side panel, where the level is ordered. Every change is designed at once. */

import { drawnIcon, iconOf } from "./art.js";
import { button, byId, make } from "./dom.js";
import { edit, order, setControl } from "./edits.js";
import { MEANINGS } from "./measures.js";
import { showError } from "./notices.js";
import { clamp, counted, rounded, titled } from "./numbers.js";
import { setup, store, update, watch } from "./store.js";

/** @type {Record<string, string>} */
const BAN_ICONS = {
  enemies: "g",
  coins: "o",
  pipes: "t",
  cannons: "B",
  platforms: "%",
  power_ups: "?",
  bricks: "S",
};

/** @param {"length" | "seed"} name */
function bindNumber(name) {
  const input = byId(name, HTMLInputElement);
  input.max = `${setup.limits[name]}`;
  input.onchange = () => {
    if (input.validity.valid) return order({ [name]: input.valueAsNumber });
    const most = setup.limits[name].toLocaleString("en");
    showError(`The ${name} must be a whole number from ${input.min} to ${most}.`);
    input.valueAsNumber = store.order[name];
  };
  // Only a new value, so that an answer to an earlier edit does not wipe what is being typed.
  let shown = Number.NaN;
  watch(["order"], () => {
    if (shown !== store.order[name]) input.valueAsNumber = shown = store.order[name];
  });
}

/** @param {string} name */
function controlRow(name) {
  const [low, high] = setup.scales[name] ?? [0, 1];
  const [on, output] = [make("input", { type: "checkbox" }), make("output")];
  const slider = make("input", { type: "range", ariaLabel: `${titled(name)} value` });
  Object.assign(slider, { min: low, max: high, step: high - low > 2 ? 0.1 : 0.01 });
  /** @param {number[]} values */
  const fill = (values) => {
    const ends = [values.length > 1 ? Math.min(...values) : low, Math.max(low, ...values)];
    const [from, to] = ends.map((value) => `${(100 * (value - low)) / (high - low || 1)}%`);
    slider.style.setProperty("--from", from);
    slider.style.setProperty("--to", to);
  };
  /** @param {number[] | null} values */
  const choose = (values) => {
    update({ charted: name });
    setControl(name, values);
  };
  let isSliding = false;
  slider.oninput = () => {
    isSliding = on.checked = true;
    output.value = slider.value;
    fill([slider.valueAsNumber]);
  };
  slider.onchange = () => {
    isSliding = false;
    choose([slider.valueAsNumber]);
  };
  slider.onblur = () => {
    isSliding = false;
  };
  on.onchange = () => {
    const reachable = store.level.reachable[name] ?? [low, high];
    choose(on.checked ? [clamp(slider.valueAsNumber, ...reachable)] : null);
  };
  watch(["order", "level"], () => {
    if (isSliding) return;
    const values = store.order.controls[name];
    const shown = values ?? store.level.segments.map(({ measures }) => measures[name]);
    slider.valueAsNumber = shown.reduce((sum, value) => sum + value) / shown.length;
    on.checked = Boolean(values);
    output.value = values ? described(values) : "any";
    fill(values ?? []);
  });
  const label = make("label", { title: MEANINGS[name] ?? "" }, on, titled(name));
  return make("div", { className: "control" }, label, output, slider);
}

/** @param {number[]} values */
function described(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)].map(rounded);
  return low === high ? `${low}` : `curve, ${low} to ${high}`;
}

/** @param {string} name */
function banChip(name) {
  const box = make("input", { type: "checkbox", ariaLabel: `Leave out ${name.replace("_", "-")}` });
  box.onchange = () => {
    const others = store.order.without.filter((each) => each !== name);
    order({ without: box.checked ? [...others, name] : others });
  };
  watch(["order"], () => {
    box.checked = store.order.without.includes(name);
  });
  const icon = drawnIcon(iconOf(BAN_ICONS[name]), 16);
  icon.dataset.shows = name;
  return make("label", { className: "chip" }, box, icon, titled(name));
}

bindNumber("length");
bindNumber("seed");
byId("controls").append(...setup.controls.map(controlRow));
byId("bans").append(...setup.bans.map(banChip));
for (const id of ["controls", "bans"]) {
  byId(id, HTMLFieldSetElement).disabled = Boolean(setup.noRepertoire);
}
Object.assign(byId("no-repertoire"), {
  textContent: setup.noRepertoire,
  hidden: !setup.noRepertoire,
});

button("design").onclick = () => order({ seed: (store.order.seed + 1) % (setup.limits.seed + 1) });
button("unlock-all").onclick = () => edit("lock", { segments: store.level.locks, locked: false });
watch(["level"], () => {
  const count = store.level.locks.length;
  byId("lock-count").textContent = count
    ? `${counted(count, "segment")} locked`
    : "Lock segments to keep them.";
  button("unlock-all").hidden = !count;
  byId("design-label").textContent = count ? "Design the rest again" : "Design again";
});
