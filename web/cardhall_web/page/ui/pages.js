// A list that the hall gives a page at a time.

import { action, h, redraw } from "./dom.js";
import { report, sentenceOf, wasAborted } from "./notices.js";

// A page that leaves things out can be empty without being the last.
const MOST_EMPTY_PAGES = 8;

/**
 * An element that loads its first page, and offers each next one.
 * @template Item
 * @param {object} list
 * @param {(pageToken: string) => Promise<[items: Item[], nextPageToken: string]>} list.fetch
 * @param {(items: Item[]) => import("./dom.js").Child} list.draw
 * @param {string} list.empty What to say when there are none.
 * @param {string} list.more The button's label.
 */
export function pagedList({ fetch, draw, empty, more }) {
  const note = (/** @type {string} */ text) => h("p", { class: "muted" }, text);
  const element = h("div", { class: "paged" }, h("p", { class: "loading" }, "One moment…"));
  /** @type {Item[]} */
  const items = [];
  let next = "";

  async function load() {
    for (let pages = 0; pages < MOST_EMPTY_PAGES; pages++) {
      const [found, nextPageToken] = await fetch(next);
      items.push(...found);
      next = nextPageToken;
      if (found.length > 0 || !next) break;
    }
    redraw(
      element,
      items.length > 0 ? draw(items) : note(next ? "None lately." : empty),
      next && action(more, () => load().catch(report)),
    );
  }

  /** @returns {Promise<void>} */
  const start = () =>
    load().catch((error) => {
      if (wasAborted(error)) return;
      const why = h("p", { class: "problem", role: "alert" }, sentenceOf(error));
      redraw(element, why, action("Try again", start));
    });
  start();
  return element;
}
