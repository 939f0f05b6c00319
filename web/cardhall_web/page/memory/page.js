// The page at /memory, which goes on with this tab's game as it opens, or starts one.

import { arrowKeys } from "../cards/arrows.js";
import { cardName } from "../cards/codes.js";
import { card } from "../cards/face.js";
import { withMotion } from "../cards/motion.js";
import { alarm, verdictBadge } from "../deal/verdicts.js";
import { enter } from "../hall/entrance.js";
import { keepTicket } from "../screens/waiting.js";
import { FACE_DOWN, millis } from "../sdk.js";
import { button, byId, classes, h, redraw, select } from "../ui/dom.js";
import { announce, report, sentenceOf, wasAborted } from "../ui/notices.js";
import { browserStore, tabReceiptStorage, tabStore } from "../ui/storage.js";
import { counted, minutes } from "../ui/words.js";
import { countIn, GAME, MemoryGame } from "./game.js";

/** @typedef {{moves: number, ms: number, tableId: string}} Score */

const USUAL_SIZE = "4x4";
const TICK_MS = 250;

const main = byId("main");
// The browser keeps few receipts, and those of quick games here must not push out a match's.
const hall = await enter(tabReceiptStorage);
keepTicket(hall);
/**
 * The best score at each size.
 * @type {Map<string, Score>}
 */
const bests = new Map();
/** False until scoring has told the bests, and again from a win until it has told them afresh. */
let knowsBests = false;
const firstSize = tabStore.get("memory.size") ?? browserStore.get("memory.size") ?? USUAL_SIZE;
let sizes = [firstSize];
let game = new MemoryGame(hall, firstSize, update);
let lastTold = 0;
let failure = "";

/** @param {string} size */
function newGame(size) {
  game.stop();
  game = new MemoryGame(hall, size, update);
  lastTold = 0;
  begin(false);
  announce("New game.");
}

/** The button goes with the result, so the keyboard carries on from the first card. */
function playAgain() {
  newGame(game.size);
  /** @type {HTMLElement | null} */ (main.querySelector(".grid .card"))?.focus();
}

/** @param {boolean} resumes */
function begin(resumes) {
  const begun = game;
  failure = "";
  for (const store of [tabStore, browserStore]) store.set("memory.size", game.size);
  game.start(resumes).catch((error) => {
    if (begun !== game || wasAborted(error)) return;
    failure = sentenceOf(error);
    draw();
  });
  draw();
}

/** @param {string} size @param {Score} score */
function noteScore(size, score) {
  const best = bests.get(size);
  if (!best || (score.moves - best.moves || score.ms - best.ms) < 0) bests.set(size, score);
}

const winSentence = () =>
  `You found all ${game.pairs} pairs in ${counted(game.moves, "move")} and ${minutes(game.elapsedMs)}.`;

function update() {
  const news = game.table?.view.happenings.filter(({ number }) => number > lastTold) ?? [];
  lastTold = news.at(-1)?.number ?? lastTold;
  for (const { verb, cards } of news) {
    if (verb === "matched")
      announce(game.isWon ? `You win! ${winSentence()}` : `A pair! ${game.pairs} found.`);
    else if (verb !== "flipped") announce("No match. The cards are face down again.");
    else if (cards.length > 0) announce(`${cardName(cards[0])}.`);
  }
  const isJustWon = game.isWon && news.length > 0;
  if (game.isWon && game.table?.view.lastResult) {
    noteScore(game.size, { moves: game.moves, ms: game.elapsedMs, tableId: game.table.id });
  }
  if (isJustWon) loadBests();
  draw();
  if (isJustWon) byId("again").focus();
}

/** @param {string} label @param {string | number} value */
const counter = (label, value) =>
  h("div", {}, h("dt", {}, label), h("dd", { id: label.toLowerCase() }, value));

function grid() {
  const { cards, columns, rows } = game;
  const buttons = cards.map((code, position) => {
    const isMatched = code !== FACE_DOWN && cards.indexOf(code) !== cards.lastIndexOf(code);
    return card(code, {
      key: position,
      class: classes(isMatched && "matched", game.asked.includes(position) && "asked"),
      disabled: false,
      "aria-disabled": code !== FACE_DOWN || !game.takesClicks,
      onclick: () => game.flip(position),
    });
  });
  return h(
    "div",
    {
      class: "grid",
      role: "group",
      "aria-label": "Cards",
      vars: { columns, rows },
      onkeydown: arrowKeys(columns),
    },
    buttons,
  );
}

function draw() {
  const { table, size } = game;
  const best = knowsBests ? bests.get(size) : undefined;
  const ending = !game.isWon && table?.view.ending?.message;
  const elsewhere = table?.isReplaced && "This game is open in another tab.";
  const stoppage = failure || ending || elsewhere || table?.paused;
  const onchange = (/** @type {{target: HTMLSelectElement}} */ event) =>
    newGame(event.target.value);
  const screen = h(
    "div",
    { class: "memory" },
    h(
      "div",
      { class: "bar" },
      h("h1", {}, "Memory"),
      table && verdictBadge(table),
      select(
        sizes.map((each) => [each, each.replace("x", " × ")]),
        size,
        { "aria-label": "Size", key: sizes.length, onchange },
      ),
      button("New game", () => newGame(size), { key: "new", class: "button small primary" }),
    ),
    h(
      "div",
      { class: "banners" },
      table && alarm(table),
      stoppage && h("p", { class: "banner", role: "alert" }, stoppage),
    ),
    h(
      "dl",
      { class: "counters" },
      counter("Moves", game.moves),
      counter("Pairs", `${game.pairs} of ${game.cards.length / 2}`),
      counter("Time", minutes(game.elapsedMs)),
      counter("Best", best ? counted(best.moves, "move") : knowsBests ? "–" : "…"),
    ),
    h("div", { class: "baize" }, h("div", { class: "middle" }, grid())),
    game.isWon &&
      h(
        "section",
        { class: "ending panel centred", "aria-label": "Result" },
        h("h2", {}, "You win!"),
        h("p", {}, winSentence()),
        best &&
          best.tableId === table?.id &&
          h("p", { class: "own" }, "That is your best at this size."),
        button("Play again", playAgain, { id: "again", class: "button primary" }),
      ),
  );
  withMotion(main, () => redraw(main, screen));
}

async function loadSizes() {
  const games = await hall.games();
  sizes =
    games.find(({ name }) => name === GAME)?.options.find(({ name }) => name === "grid")?.choices ??
    sizes;
}

/** If scoring is away, no best is shown or claimed, and the next win asks again. */
async function loadBests() {
  knowsBests = false;
  const [player] = await hall.profiles().catch(() => []);
  if (!player) return;
  for (const { game, options, facts, duration, tableId } of player.soloBests) {
    if (game !== GAME) continue;
    noteScore(options.grid, { moves: countIn(facts, "moves"), ms: millis(duration), tableId });
  }
  knowsBests = true;
  draw();
}

begin(true);
setInterval(() => redraw(byId("time"), minutes(game.elapsedMs)), TICK_MS);
loadSizes().then(draw, report);
loadBests();
