// What the browser remembers. Where storage is blocked or full, it lasts until the page is closed.

/** @param {() => Storage} open */
function store(open) {
  /** @type {Map<string, unknown>} */
  const unsaved = new Map();
  return {
    /** @param {string} key @returns {any} */
    get(key) {
      if (unsaved.has(key)) return unsaved.get(key);
      try {
        return JSON.parse(open().getItem(`cardhall.${key}`) ?? "null") ?? undefined;
      } catch {
        return undefined;
      }
    },
    /** @param {string} key @param {unknown} value Undefined forgets it. */
    set(key, value) {
      try {
        if (value === undefined) open().removeItem(`cardhall.${key}`);
        else open().setItem(`cardhall.${key}`, JSON.stringify(value));
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}

export const browserStore = store(() => localStorage);
export const tabStore = store(() => sessionStorage);

/**
 * Reading a storage throws where it is blocked, so it is not read until it is used.
 * @param {() => Storage} open
 * @returns {import("../sdk.js").ReceiptStorage}
 */
const receiptsIn = (open) => ({
  getItem: (key) => open().getItem(key),
  setItem: (key, value) => open().setItem(key, value),
  removeItem: (key) => open().removeItem(key),
});

export const receiptStorage = receiptsIn(() => localStorage);
export const tabReceiptStorage = receiptsIn(() => sessionStorage);
