// The view of the modules that are asked for and absent.

/** @import { MissingModule } from "./types.js" */
import { listMissing } from "./api.js";
import { el, find, paged } from "./dom.js";
import { count, date, joined, moduleName } from "./format.js";
import { busy } from "./notice.js";
import { uploadButtons } from "./upload.js";

const system = find("missing-system", HTMLInputElement);

export async function refreshMissing() {
  const modules = await busy("Loading the list", () => listMissing(system.checked));
  find("missing-list", HTMLElement).replaceChildren(
    modules.length ? el("div", "card", paged(modules, missingRow)) : el("p", "panel muted", "Nothing is missing."));
}

/** @param {MissingModule} module */
function missingRow(module) {
  return el("div", "row",
    el("span", "grow", el("strong", "", moduleName(module)), el("span", "id line", joined([module.debug_id ?? "no debug id", module.arch]))),
    el("strong", "", count(module.requests, "request")),
    el("span", "aside", `last on ${date(module.last_seen)}`));
}

find("missing-upload", HTMLElement).append(...uploadButtons());
system.onchange = refreshMissing;
