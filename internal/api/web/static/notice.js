// The one place where the page says what it is doing, what it did, and what went wrong.

/** @import { Child } from "./dom.js" */
import { button, el, find } from "./dom.js";
import { sentence } from "./format.js";

const area = find("notice", HTMLElement);

export const clearNotice = () => area.replaceChildren();

/**
 * @param {"good" | "bad"} tone
 * @param {...Child} content
 */
export function notify(tone, ...content) {
  area.replaceChildren(el("div", `notice ${tone}`, el("div", "", ...content), button("Dismiss", clearNotice, "quiet")));
}

/** @param {unknown} error */
export const explain = (error) => sentence(error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const showError = (error) => notify("bad", explain(error));

/**
 * Shows a progress bar for as long as some work takes.
 * @template T
 * @param {string} label
 * @param {(progress: (share: number) => void) => Promise<T>} work
 */
export async function busy(label, work) {
  const bar = el("progress", "");
  const line = el("label", "notice busy", el("span", "", label), bar);
  area.append(line);
  try {
    return await work((share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value")));
  } finally {
    line.remove();
  }
}
