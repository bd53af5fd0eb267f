/** Finding and making elements. Children are added as text or nodes, and never parsed as HTML. */

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`The page lacks #${id}.`);
  return /** @type {T} */ (/** @type {Element} */ (element));
}

/** @param {string} id */
export const button = (id) => byId(id, HTMLButtonElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/**
 * Follows a pointer from the event in which it went down.
 * @param {HTMLElement} element
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} onMove
 * @param {() => void} [onEnd]
 */
export function drag(element, down, onMove, onEnd) {
  const listening = new AbortController();
  const end = () => {
    listening.abort();
    onEnd?.();
  };
  element.setPointerCapture(down.pointerId);
  element.addEventListener("pointermove", onMove, { signal: listening.signal });
  for (const type of ["pointerup", "pointercancel"]) {
    element.addEventListener(type, end, { signal: listening.signal });
  }
  onMove(down);
}

/**
 * The step, across and down, that an arrow key asks for.
 * @type {Record<string, [number, number] | undefined>}
 */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
