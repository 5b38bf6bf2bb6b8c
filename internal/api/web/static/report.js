// The report view: holds the report that is being read, and asks the server about it.

/** @import { ReportReply } from "./types.js" */
import { symbolicate } from "./api.js";
import { el, find, paged } from "./dom.js";
import { copy, download } from "./export.js";
import { choose } from "./files.js";
import { sentence } from "./format.js";
import { busy, clearNotice } from "./notice.js";
import { renderReport } from "./summary.js";
import { uploads } from "./upload.js";

const form = find("report-form", HTMLFormElement);
const editor = find("report-text", HTMLTextAreaElement);
const result = find("result", HTMLElement);
const format = find("export-format", HTMLSelectElement);
const copyButton = find("copy", HTMLButtonElement);

// A text area takes seconds to lay out megabytes.
const largestEditable = 200_000;

/** @type {{file: File, ids: Map<string, string>, stale?: boolean} | undefined} */
let current;
let latestCall = 0;

/** @param {string} text */
export async function readText(text) {
  if (!text.trim()) return;
  clearNotice();
  editor.value = text.length <= largestEditable ? text : "";
  await readReport(new File([text], "report.txt"));
}

/** @param {File} file */
export async function readReport(file) {
  location.hash = "report";
  current = { file, ids: new Map() };
  try {
    await load();
  } catch (error) {
    showForm();
    throw error;
  }
  result.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Asks again if symbols have been uploaded since the last answer. */
export async function refreshReport() {
  if (current?.stale) await load();
}

async function load() {
  if (!current) return;
  const { file, ids } = Object.assign(current, { stale: false });
  const call = ++latestCall;
  /** @type {ReportReply} */
  const reply = JSON.parse(await busy("Symbolicating", () => symbolicate(file, ids, "json")));
  if (call !== latestCall) return;

  const actions = { retry: load, useBuild };
  find("reports", HTMLElement).replaceChildren(
    paged(reply.warnings ?? [], (warning) => el("p", "panel warn", sentence(warning)), 5),
    paged(reply.reports, (report) => renderReport(report, actions), 10),
  );
  form.hidden = true;
  result.hidden = false;
  copyButton.textContent = "Copy";
}

/**
 * @param {string} name
 * @param {string} id
 */
function useBuild(name, id) {
  current?.ids.set(name, id);
  return load();
}

function showForm() {
  current = undefined;
  latestCall++;
  result.hidden = true;
  form.hidden = false;
  editor.select();
}

/** @param {NonNullable<typeof current>} report */
const exported = ({ file, ids }) => busy("Writing the report", () => symbolicate(file, ids, format.value));

uploads.addEventListener("stored", () => current && (current.stale = true));
form.onsubmit = (event) => {
  event.preventDefault();
  readText(editor.value);
};
editor.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
find("open-report", HTMLElement).onclick = async () => {
  const [file] = await choose("file");
  clearNotice();
  if (file) await readReport(file);
};
find("new-report", HTMLElement).onclick = () => {
  clearNotice();
  showForm();
};
copyButton.onclick = async () => {
  if (!current) return;
  await copy(exported(current));
  copyButton.textContent = "Copied";
};
copyButton.onblur = () => (copyButton.textContent = "Copy");
find("download", HTMLElement).onclick = async () => {
  if (current) download(current.file.name, format.value, await exported(current));
};
