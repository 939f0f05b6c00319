// A game's own cards, drawn from the faces that it declares.

import { h } from "../ui/dom.js";

/** @import { CardFace } from "../sdk.js" */

/** Above this brightness, from 0 to 255, a colour takes dark letters. */
const BRIGHT = 150;

/** @type {Map<string, CardFace>} */
let faces = new Map();

/**
 * A screen shows one game, and two games may give one code different faces.
 * @param {readonly CardFace[] | undefined} declared
 */
export function useFaces(declared = []) {
  faces = new Map(declared.map((face) => [face.code, face]));
}

/** @param {string} code */
export const isOwnCard = (code) => code.includes("-");

/** @param {string} code */
export const ownName = (code) => faces.get(code)?.name ?? code;

/**
 * Where the game lists it.
 * @param {string} code
 */
export const ownPlace = (code) => [...faces.keys()].indexOf(code);

/**
 * The corner has the initial of the card's name too, for those who cannot tell its colour.
 * @param {string} code
 */
export function ownFace(code) {
  const { name = code, text = code, colour = "", picture = "" } = faces.get(code) ?? {};
  const ink = /^#[0-9a-f]{6}$/i.test(colour) ? colour : "#555555";
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(ink.slice(at, at + 2), 16));
  const isBright = 0.299 * red + 0.587 * green + 0.114 * blue > BRIGHT;
  const vars = { ink, letters: isBright ? "#111" : "#fff", length: [...text].length };
  return h(
    "span",
    { class: "own-face", "aria-hidden": true, vars },
    picture.startsWith("data:image/") ? h("img", { src: picture, alt: "" }) : h("b", {}, text),
    h("span", { class: "corner" }, text, !name.startsWith(text) && h("i", {}, [...name][0])),
  );
}
