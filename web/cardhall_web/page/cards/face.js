// Drawing a card, on a face of 100 by 140 units.

import { FACE_DOWN } from "../sdk.js";
import { classes, h, svg } from "../ui/dom.js";
import { cardName, isRed } from "./codes.js";
import { isOwnCard, ownFace } from "./own.js";

/**
 * Each fills a box from -10 to 10.
 * @type {Record<string, string>}
 */
const SHAPES = {
  C: "M0-10a4.7 4.7 0 0 0-3.9 7.3A4.7 4.7 0 1 0-.9 3.6C-1 6.5-2 8.5-3.8 10h7.6C2 8.5 1 6.5.9 3.6A4.7 4.7 0 1 0 3.9-2.7 4.7 4.7 0 0 0 0-10z",
  D: "M0-10.5Q3.5-4.5 8.2 0 3.5 4.5 0 10.5-3.5 4.5-8.2 0-3.5-4.5 0-10.5z",
  H: "M0 10C-3 5-9.5 1-9.5-4.3-9.5-10.5-1.5-11.5 0-5 1.5-11.5 9.5-10.5 9.5-4.3 9.5 1 3 5 0 10z",
  S: "M0-10.5C-3-5.5-9-2.5-9 2.3-9 7-3 8-.9 4-1 6.5-2 8.5-3.6 10h7.2C2 8.5 1 6.5.9 4 3 8 9 7 9 2.3 9-2.5 3-5.5 0-10.5z",
};
const STAR = "M0-10 2.4-3.2 9.5-3.1 3.8 1.2 5.9 8.1 0 4-5.9 8.1-3.8 1.2-9.5-3.1-2.4-3.2z";

/**
 * The heights of the pips in the two outer columns, and in the middle one.
 * @type {Record<string, number[][]>}
 */
const PIPS = {
  2: [[], [32, 108]],
  3: [[], [32, 70, 108]],
  4: [[32, 108], []],
  5: [[32, 108], [70]],
  6: [[32, 70, 108], []],
  7: [[32, 70, 108], [51]],
  8: [
    [32, 70, 108],
    [51, 89],
  ],
  9: [[30, 57, 83, 110], [70]],
  T: [
    [30, 57, 83, 110],
    [43, 97],
  ],
};

/** @type {Record<string, {hair: string, hat: string, beard: string}>} */
const COURT = {
  J: { hair: "M40 32h20l2 16H38z", hat: "M38 35q-3-11 12-11 9 0 15-5 0 8-3 16z", beard: "" },
  Q: {
    hair: "M41 31h18q7 14 6 24H35q-1-10 6-24z",
    hat: "M41 34l-2-10 6 4 5-8 5 8 6-4-2 10z",
    beard: "",
  },
  K: {
    hair: "M40 32h20l3 19H37z",
    hat: "M40 34l-3-14 7 6 2-7 4 6 4-6 2 7 7-6-3 14z",
    beard: "M42 43q3 3 8 1 5 2 8-1 0 10-8 14-8-4-8-14z",
  },
};

/**
 * Ranks are strokes, not text, so they look the same whatever fonts a device has.
 * @type {Record<string, string>}
 */
const INDICES = {
  2: "M-5.5-4.5C-5.5-11 5.5-11 5.5-4.5 5.5 0-4 4-5.5 9H6",
  3: "M-5-9H5L-1-2C8-2 8 9.3-.5 9.3Q-4 9.3-5.7 6.5",
  4: "M3.2 9V-9L-6.5 4H7",
  5: "M5-9H-4L-5-1C9-6 9 9.3-.5 9.3Q-4 9.3-5.7 6.8",
  6: "M3.5-9Q-5.7-8-5.7 3.5a5.7 5.7 0 0 0 11.4 0 5.7 5.7 0 0 0-11.4 0",
  7: "M-6-9H6Q0-1-1.5 9",
  8: "M0-1a4.7 4.1 0 0 0 0-8.2A4.7 4.1 0 0 0 0-1a5.7 5.1 0 0 0 0 10.2A5.7 5.1 0 0 0 0-1",
  9: "M-3.5 9Q5.7 8 5.7-3.5a5.7 5.7 0 0 0-11.4 0 5.7 5.7 0 0 0 11.4 0",
  T: "M-7.5-9V9M-1.5-4a5 5 0 0 1 10 0v8a5 5 0 0 1-10 0z",
  J: "M0-9H7M4-9V4.3a4.8 4.8 0 0 1-9.6 0",
  Q: "M-6.3-3a6.3 6.3 0 0 1 12.6 0v6a6.3 6.3 0 0 1-12.6 0zM1 3.5l6.5 7",
  K: "M-5.5-9V9M5.5-9-5.5 3M-1-2 6.5 9",
  A: "M-7 9 0-9 7 9M-4.5 3.5h9",
};

const UPSIDE_DOWN = "rotate(180 50 70)";

/** @type {Map<string, SVGElement>} */
const drawn = new Map();

/**
 * A card as a button. It is disabled unless `props` says otherwise.
 * @param {string} code
 * @param {import("../ui/dom.js").Props & {class?: string}} props
 * @param {string} note What all know of it.
 */
export function card(code, props = {}, note = "") {
  const isDown = code === FACE_DOWN;
  return h(
    "button",
    {
      type: "button",
      disabled: true,
      "aria-label": note ? `${cardName(code)}: ${note}` : cardName(code),
      "data-card": code,
      ...props,
      class: classes("card", isDown ? "back" : isRed(code) && "red", props.class),
    },
    !isDown && (isOwnCard(code) ? ownFace(code) : face(code)),
    note && h("span", { class: "note" }, note),
  );
}

/** @param {string} suit */
export function suitIcon(suit) {
  const attributes = { viewBox: "-11 -11 22 22", class: classes("suit", isRed(suit) && "red") };
  return svg("svg", { ...attributes, "aria-hidden": "true" }, pip(suit, 0, 0, 1));
}

/** @param {string} code */
function face(code) {
  const known = drawn.get(code) ?? draw(code);
  drawn.set(code, known);
  return known.cloneNode(true);
}

/**
 * A card has two drawings, and the style sheet shows the plain one when the card is small.
 * @param {string} code
 */
function draw(code) {
  const [rank, suit] = code;
  const corner = () => [index(rank, 14, 17, 0.95), pip(suit, 14, 39, 0.8)];
  return svg(
    "svg",
    { viewBox: "0 0 100 140", "aria-hidden": "true" },
    svg(
      "g",
      { class: "full" },
      ...corner(),
      svg("g", { transform: UPSIDE_DOWN }, ...corner()),
      ...middle(rank, suit),
    ),
    svg(
      "g",
      { class: "plain" },
      index(rank, 25, 27, 1.65),
      pip(suit, 25, 64, 1.4),
      pip(suit, 65, 104, 2.6),
    ),
  );
}

/** @param {string} rank @param {string} suit */
function middle(rank, suit) {
  if (rank in COURT) {
    const frame = svg("rect", { class: "frame", x: 27, y: 15, width: 46, height: 110, rx: 3 });
    return [
      frame,
      svg("g", {}, ...bust(rank, suit)),
      svg("g", { transform: UPSIDE_DOWN }, ...bust(rank, suit)),
    ];
  }
  if (!(rank in PIPS)) return [pip(suit, 50, 70, 2.4)];
  const [outer, inner] = PIPS[rank];
  const places = [
    ...outer.flatMap((y) => [
      [36, y],
      [64, y],
    ]),
    ...inner.map((y) => [50, y]),
  ];
  return places.map(([x, y]) => pip(suit, x, y, y > 70 ? -0.98 : 0.98));
}

/** @param {string} rank @param {string} suit */
function bust(rank, suit) {
  const { hair, hat, beard } = COURT[rank];
  /** @param {string} kind @param {string} d */
  const part = (kind, d) => svg("path", { class: kind, d });
  return [
    part("hair", hair),
    part("robe", "M27 70V62q4-9 16-11h14q12 2 16 11v8z"),
    part("sash", "M41 51h18l-3 19H44z"),
    part("gold", "M38 52l4-1 3 19h-4zM62 52l-4-1-3 19h4z"),
    part("skin", "M42 33h16v9q0 9-8 10-8-1-8-10z"),
    part("hair", beard),
    part("features", "M45 39h2.5M52.5 39h2.5M48.5 47h3"),
    part(rank === "J" ? "robe" : "gold", hat),
    svg("g", { class: "badge" }, pip(suit, 50, 63, 0.42)),
  ];
}

/**
 * A negative scale turns it upside down.
 * @param {string} suit
 * @param {number} x
 * @param {number} y
 * @param {number} scale
 */
function pip(suit, x, y, scale) {
  return svg("path", {
    d: SHAPES[suit] ?? STAR,
    transform: `translate(${x} ${y}) scale(${scale})`,
  });
}

/** @param {string} rank @param {number} x @param {number} y @param {number} scale */
function index(rank, x, y, scale) {
  const transform = `translate(${x} ${y}) scale(${scale})`;
  return svg("path", { class: "index", d: INDICES[rank] ?? STAR, transform });
}
