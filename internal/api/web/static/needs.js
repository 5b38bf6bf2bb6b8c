// Lists the modules that keep a report from being whole, each with what would mend it.

/** @import { Module, ModuleAnswer } from "./types.js" */
import { badge, button, el, paged } from "./dom.js";
import { count, date, joined, moduleName, sentence, version } from "./format.js";
import { uploadButtons } from "./upload.js";

/** @typedef {{retry: () => unknown, useBuild: (name: string, id: string) => unknown}} Actions */

const listedAtOnce = 8;

/**
 * The system's modules count only when asking again may help: most teams never have their symbols.
 * @param {ModuleAnswer[]} modules
 * @param {Actions} actions
 */
export function renderNeeds(modules, actions) {
  const needed = modules.filter((m) => m.status === "unavailable" || (!m.system && m.status !== "found" && m.status !== "unused"));
  if (needed.length === 0) return undefined;
  const uploadHelps = needed.some((module) => module.status !== "unavailable");
  return el("section", "panel warn needs",
    el("h2", "", `No symbols for ${count(needed.length, "module")}`),
    paged(needed, (module) => need(module, actions), listedAtOnce),
    el("div", "actions",
      uploadHelps && el("span", "grow", "Drop the dSYM or debug file anywhere on this page, and the report fills in."),
      ...(uploadHelps ? uploadButtons() : []),
      button("Try again", actions.retry)));
}

/**
 * @param {ModuleAnswer} module
 * @param {Actions} actions
 */
function need(module, actions) {
  const { name, candidates = [] } = module;
  const choices = module.status === "ambiguous" && name;
  return el("div", "need",
    el("p", "", el("strong", "", moduleName(module)), " ", el("span", "id", joined([module.debug_id, module.arch])), " ", badge(module.status, "", "warn")),
    module.reason && el("p", "muted", sentence(module.reason)),
    choices && paged(candidates, (build) => candidate(build, () => actions.useBuild(name, build.debug_id)), listedAtOnce));
}

/**
 * @param {Module} build
 * @param {() => unknown} use
 */
function candidate(build, use) {
  return el("p", "actions", button("Use this build", use), el("span", "id", joined([build.debug_id, build.arch, version(build), date(build.uploaded_at)])));
}
