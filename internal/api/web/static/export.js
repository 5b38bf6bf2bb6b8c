// Hands a filled-in report to the user.

import { el } from "./dom.js";

/** @param {Promise<string>} text still to come, since Safari only lets the click itself start a copy */
export async function copy(text) {
  if (isSecureContext) {
    const type = "text/plain";
    return navigator.clipboard.write([new ClipboardItem({ [type]: text.then((data) => new Blob([data], { type })) })]);
  }
  // A page that came over plain HTTP has no navigator.clipboard.
  const data = await text;
  document.oncopy = (event) => {
    event.clipboardData?.setData("text/plain", data);
    event.preventDefault();
  };
  const copied = document.execCommand("copy");
  document.oncopy = null;
  if (!copied) throw new Error("the browser refused to copy: download the report instead");
}

/**
 * @param {string} original the name of the report's file
 * @param {string} format
 * @param {string} text
 */
export function download(original, format, text) {
  const [, stem, kept = "txt"] = /^(.*?)(?:\.(crash|ips|json|log|txt)|\.dmp)?(?:\.gz|\.zst)?$/is.exec(original) ?? [];
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(el("a", ""), { href, download: `${stem}.symbolicated.${format === "text" ? kept : format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
