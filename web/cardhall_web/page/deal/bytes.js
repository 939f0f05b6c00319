// Bytes, which proto3 JSON writes in base64.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

/** @param {string} text @returns {Bytes} */
export const fromBase64 = (text) =>
  Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

/** @param {Bytes} bytes */
export const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));

/**
 * Unlike the rest of Web Crypto, this works on plain http too.
 * @param {number} count
 */
export const randomBase64 = (count) => toBase64(crypto.getRandomValues(new Uint8Array(count)));
