/** Opening level files, and downloading the level. */

import { button, byId, make } from "./dom.js";
import { edit, settled } from "./edits.js";
import { showError } from "./notices.js";
import { request } from "./server.js";
import { setup, store, watch } from "./store.js";
import { centreOn } from "./viewport.js";

const picker = byId("file", HTMLInputElement);

/** @param {File | undefined} file */
async function open(file) {
  if (!file || store.playing) return;
  const { upload } = setup.limits;
  if (file.size > upload) {
    return showError(`${file.name} is over the studio's limit of ${upload >> 20} MB for a file.`);
  }
  const bytes = await file.arrayBuffer().catch(() => null);
  if (!bytes) return showError(`The browser cannot read ${file.name} as a file.`);
  const { digest } = store.level;
  await edit("open", bytes, file.name);
  if (store.level.digest !== digest) centreOn(0);
}

/** @param {string} suffix */
async function download(suffix) {
  byId("formats").hidePopover();
  await settled();
  const href = URL.createObjectURL(await request(`level.${suffix}`));
  const stem = store.level.name || `level-${store.level.order.seed}`;
  make("a", { href, download: `${stem}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

button("open").onclick = () => picker.click();
picker.onchange = () => {
  open(picker.files?.[0]);
  // So that the same file can be chosen again.
  picker.value = "";
};
for (const each of byId("formats").querySelectorAll("button")) {
  each.onclick = () => download(each.dataset.suffix ?? "");
}
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  open(event.dataTransfer?.files[0]);
});
watch(["level"], () => {
  const source = [store.level.name, setup.run].filter(Boolean).join(" · ");
  Object.assign(byId("source"), { textContent: source, title: `Saved in ${setup.file}` });
  document.title = `${source} · Level studio`;
});
