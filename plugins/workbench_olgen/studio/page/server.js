/** Requests to the server. While it is lost they wait, and go on when it is back. */

const PULSE_MS = 1000;
const PATIENCE_MS = 8000;
const ATTEMPTS = 3;
const STOPPING = 503;

/** Fires `pulse`, with the server's revision or null as `detail`. */
export const connection = new EventTarget();
/** @type {(() => void)[]} */
const waiting = [];
/** @type {string | undefined} */
let workFile;

/**
 * Throws an error that holds the server's own words if it refuses.
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Blob>}
 */
export async function request(path, options) {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const reply = await exchange(path, options);
    if (reply?.ok) return reply.body;
    if (reply) throw new Error(JSON.parse(await reply.body.text()).error);
    announce(null);
    await new Promise((resolve) => waiting.push(() => resolve(null)));
  }
  throw new Error("The server keeps dropping this request, so it was given up.");
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function requestJson(path, options) {
  return JSON.parse(await (await request(path, options)).text());
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function exchange(path, options) {
  try {
    const response = await fetch(`api/${path}`, options);
    if (response.status === STOPPING) return null;
    return { ok: response.ok, body: await response.blob() };
  } catch {
    return null;
  }
}

/** @param {string | null} revision */
function announce(revision) {
  const banner = document.getElementById("lost");
  if (banner) banner.hidden = revision !== null;
  connection.dispatchEvent(new CustomEvent("pulse", { detail: revision }));
}

async function takePulse() {
  const reply = await exchange("pulse", { signal: AbortSignal.timeout(PATIENCE_MS) });
  const pulse = reply?.ok ? JSON.parse(await reply.body.text()) : null;
  workFile ??= pulse?.file;
  // Another studio has taken the port, and edits that were meant for this work must not reach it.
  if (pulse && pulse.file !== workFile) return location.reload();
  announce(pulse ? pulse.revision : null);
  if (pulse) for (const resume of waiting.splice(0)) resume();
  setTimeout(takePulse, PULSE_MS);
}

takePulse();
