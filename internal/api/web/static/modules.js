// The modules view. The server finds a whole name or id among all its modules;
// part of any field is sought among those that are loaded.

/** @import { Module } from "./types.js" */
import { listModules, Refusal, showModule } from "./api.js";
import { renderDetails } from "./coverage.js";
import { badge, el, find, fold, paged } from "./dom.js";
import { count, date, joined, moduleName, version } from "./format.js";
import { busy } from "./notice.js";
import { uploadButtons } from "./upload.js";

const search = find("search", HTMLInputElement);
const more = find("more-modules", HTMLButtonElement);
const typingPause = 300;
const idShape = /^[<{]?[0-9a-f][0-9a-f-]{15,}[>}]?$/i;

/** @type {Map<string, Module>} */
let loaded = new Map();
/** @type {Set<string>} the ids that the server gave for what is typed, whatever their spelling */
let matched = new Set();
/** @type {string | undefined} */
let cursor;
let timer = 0;

export async function refreshModules() {
  await loadPage({}, new Map());
  await askServer();
}

/**
 * @param {{cursor?: string}} from
 * @param {typeof loaded} into
 */
async function loadPage(from, into) {
  const page = await busy("Loading modules", () => listModules(from));
  for (const module of page.modules) into.set(module.debug_id, module);
  loaded = into;
  cursor = page.next_cursor;
  render();
}

async function askServer() {
  const text = search.value.trim();
  if (!text) return;
  const found = await lookUp(text);
  if (text !== search.value.trim()) return;
  for (const module of found) loaded.set(module.debug_id, module);
  matched = new Set(found.map((module) => module.debug_id));
  render(true);
}

/** @param {string} text */
async function lookUp(text) {
  try {
    if (idShape.test(text)) return [await showModule(text, false)];
  } catch (error) {
    if (!(error instanceof Refusal && [400, 404].includes(error.status))) throw error;
  }
  const found = [];
  for (let page = await listModules({ name: text }); ; page = await listModules({ name: text, cursor: page.next_cursor })) {
    found.push(...page.modules);
    if (!page.next_cursor || text !== search.value.trim()) return found;
  }
}

/** @param {Module} module */
const labels = (module) => Object.entries(module.labels ?? {}).map(([key, value]) => `${key}=${value}`);

function render(openSole = false) {
  const words = search.value.toLowerCase().split(/\s+/);
  const shown = [...loaded.values()].filter((module) => {
    const facts = joined([module.name, module.debug_id, module.arch, version(module), ...labels(module)]).toLowerCase();
    return matched.has(module.debug_id) || words.every((word) => facts.includes(word));
  });
  const uploaded = (/** @type {Module} */ module) => Date.parse(module.uploaded_at ?? "") || 0;
  shown.sort((a, b) => uploaded(b) - uploaded(a) || moduleName(a).localeCompare(moduleName(b)));

  find("module-list", HTMLElement).replaceChildren(paged(shown, (module) => moduleRow(module, openSole && shown.length === 1)));
  find("module-count", HTMLElement).textContent = loaded.size === 0
    ? "Nothing is stored yet. Drop a dSYM, an archive or a debug file on this page."
    : joined([count(shown.length, "module"), cursor && "there are more, which a whole name or id will find"]);
  more.hidden = !cursor;
}

/**
 * @param {Module} module
 * @param {boolean} open
 */
function moduleRow(module, open) {
  const summary = [
    el("span", "grow",
      el("strong", "", moduleName(module)), " ", el("span", "muted", version(module)), " ", ...labels(module).map((label) => badge(label)),
      el("span", "id line", joined([module.debug_id, module.arch]))),
    el("span", "", ...(module.has ?? []).map((feature) => badge(feature, "", "good"))),
    el("span", "aside", date(module.uploaded_at)),
  ];
  return fold("card", summary, () => renderDetails(module.debug_id), open);
}

find("modules-upload", HTMLElement).append(...uploadButtons());
find("search-form", HTMLFormElement).onsubmit = (event) => event.preventDefault();
more.onclick = () => loadPage({ cursor }, loaded);
search.oninput = () => {
  matched.clear();
  render();
  clearTimeout(timer);
  timer = setTimeout(askServer, typingPause);
};
