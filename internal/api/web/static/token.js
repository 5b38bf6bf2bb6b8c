// Asks for a token, and keeps it for as long as the tab lives.

import { find } from "./dom.js";

const key = "symbolserver-token";
const dialog = find("token-dialog", HTMLDialogElement);
const input = find("token", HTMLInputElement);
const forget = find("forget-token", HTMLButtonElement);

/** @type {Promise<boolean> | undefined} */
let asking;

export const token = () => sessionStorage.getItem(key);

/**
 * Resolves to whether the user gave one. Calls that are refused together share one question.
 * @param {string} why
 */
export function askForToken(why) {
  asking ??= new Promise((resolve) => {
    find("token-why", HTMLElement).textContent = why;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const given = dialog.returnValue === "use";
      if (given) sessionStorage.setItem(key, input.value.trim());
      input.value = "";
      forget.hidden = !token();
      asking = undefined;
      resolve(given);
    };
    dialog.showModal();
  });
  return asking;
}

forget.hidden = !token();
forget.onclick = () => {
  sessionStorage.removeItem(key);
  location.reload();
};
