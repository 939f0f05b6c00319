import { h } from "./dom.js";

const LINK_LIFE_MS = 60_000;

/**
 * Saves text as a file.
 * @param {string} name
 * @param {string[]} parts
 */
export function download(name, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), LINK_LIFE_MS);
}
