// Numbers, times and lists as people write them.

/** @param {number | bigint | undefined} amount */
export const figure = (amount) => Number(amount ?? 0).toLocaleString("en");

/** @param {number} amount */
export const signed = (amount) => `${amount < 0 ? "−" : "+"}${figure(Math.abs(amount))}`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number | bigint} amount */
export const chips = (amount) => counted(Number(amount), "chip");

/**
 * Reads "1000", "1,000" or "1 000". Anything else, such as "1,5" or "1e3", gives undefined.
 * @param {string} text
 */
export function wholeNumber(text) {
  const plain = text.normalize("NFKC").trim();
  const isWhole = /^-?(\d+|\d{1,3}([, ]\d{3})+)$/.test(plain);
  return isWhole ? BigInt(plain.replace(/[, ]/g, "")) : undefined;
}

/** @param {(string | false | undefined)[]} parts */
export const details = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * A name from the API as words: "KIND_TIMED_OUT" or "small_blind".
 * @param {string} name
 */
export const spaced = (name) => name.toLowerCase().replaceAll("_", " ");

/** @param {string[]} items */
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

/** @param {number} ms */
export function minutes(ms) {
  const seconds = Math.floor(Math.max(ms, 0) / 1000);
  return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")}`;
}

/** @param {number} place */
export function ordinal(place) {
  /** @type {Record<string, string>} */
  const endings = { one: "st", two: "nd", few: "rd" };
  return place + (endings[new Intl.PluralRules("en", { type: "ordinal" }).select(place)] ?? "th");
}

/** @param {number} ms Since 1970. */
export const dayAndTime = (ms) =>
  new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
