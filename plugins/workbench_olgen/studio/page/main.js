/** Starts the page. Each part wires itself up, once store.js has fetched the level. */

import { byId } from "./dom.js";

const PARTS = [
  "curve",
  "files",
  "keys",
  "map",
  "order",
  "overview",
  "player",
  "segments",
  "verdict",
];

try {
  await Promise.all(PARTS.map((part) => import(`./${part}.js`)));
  document.body.classList.remove("loading");
} catch (error) {
  byId("splash").textContent = `The studio could not start. Reload the page to try again. ${error}`;
}
