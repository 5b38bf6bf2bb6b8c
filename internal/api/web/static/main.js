// Switches between the views, and sends what is dropped or pasted where it belongs.

import { find } from "./dom.js";
import { holdsSymbols, received } from "./files.js";
import { refreshMissing } from "./missing.js";
import { refreshModules } from "./modules.js";
import { notify, showError } from "./notice.js";
import { readReport, readText, refreshReport } from "./report.js";
import { uploadAll, uploads } from "./upload.js";

/** @type {Map<string, () => unknown>} what each view does when it comes into sight or out of date */
const views = new Map([["report", refreshReport], ["modules", refreshModules], ["missing", refreshMissing]]);

function showView() {
  const current = views.has(location.hash.slice(1)) ? location.hash.slice(1) : "report";
  for (const name of views.keys()) find(`${name}-view`, HTMLElement).hidden = name !== current;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === `#${current}` ? "page" : null;
  return views.get(current)?.();
}

/** @param {DataTransfer} transfer */
async function take(transfer) {
  const files = await received(transfer);
  const kinds = await Promise.all(files.map(holdsSymbols));
  const [report, ...others] = files.filter((_, i) => !kinds[i]);
  await uploadAll(files.filter((_, i) => kinds[i]));
  if (report) await readReport(report);
  if (others.length) notify("bad", `Reports are read one at a time, so only ${report.name} was.`);
}

const hint = find("drop-hint", HTMLElement);
const hasFiles = (/** @type {DataTransfer | null} */ transfer) => transfer?.types.includes("Files");

/** @param {DragEvent} event */
function welcome(event) {
  if (!hasFiles(event.dataTransfer)) return;
  event.preventDefault();
  hint.hidden = false;
}

addEventListener("dragenter", welcome);
addEventListener("dragover", welcome);
hint.ondragleave = () => (hint.hidden = true);
addEventListener("drop", (event) => {
  hint.hidden = true;
  if (!event.dataTransfer || !hasFiles(event.dataTransfer)) return;
  event.preventDefault();
  take(event.dataTransfer);
});

addEventListener("paste", (event) => {
  const { clipboardData, target } = event;
  const editing = target instanceof HTMLTextAreaElement && target.selectionEnd - target.selectionStart < target.value.length;
  if (!clipboardData || editing || target instanceof HTMLInputElement) return;
  event.preventDefault();
  if (hasFiles(clipboardData)) take(clipboardData);
  else readText(clipboardData.getData("text"));
});

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showError(event.reason);
});
addEventListener("hashchange", showView);
uploads.addEventListener("stored", showView);
showView();
