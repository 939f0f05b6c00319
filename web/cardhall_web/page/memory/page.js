// The page at /memory, which starts a game as it opens.

import { arrowKeys } from "../cards/arrows.js";
import { cardName } from "../cards/codes.js";
import { card } from "../cards/face.js";
import { withMotion } from "../cards/motion.js";
import { alarm, verdictBadge } from "../deal/verdicts.js";
import { enter } from "../hall/entrance.js";
import { FACE_DOWN, millis } from "../sdk.js";
import { button, byId, classes, h, redraw, select } from "../ui/dom.js";
import { announce, report } from "../ui/notices.js";
import { counted, minutes } from "../ui/words.js";
import { countIn, GAME, MemoryGame } from "./game.js";

/** @typedef {{moves: number, ms: number}} Score */

const USUAL_SIZE = "4x4";
const TICK_MS = 250;

const main = byId("main");
const hall = await enter();
/**
 * The best score at each size.
 * @type {Map<string, Score>}
 */
const bests = new Map();
let sizes = [USUAL_SIZE];
let game = new MemoryGame(hall, USUAL_SIZE, update);
let lastTold = 0;

/** @param {string} size */
function newGame(size) {
  game.stop();
  game = new MemoryGame(hall, size, update);
  lastTold = 0;
  begin();
  announce("New game.");
}

function begin() {
  game.start().catch(report);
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
  if (game.isWon) noteScore(game.size, { moves: game.moves, ms: game.elapsedMs });
  draw();
  if (game.isWon && news.length > 0) byId("again").focus();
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
  const best = bests.get(size);
  const ending = !game.isWon && table?.view.ending?.message;
  const elsewhere = table?.isReplaced && "This game is open in another tab.";
  const stoppage = ending || elsewhere || table?.paused;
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
      counter("Best", best ? counted(best.moves, "move") : "–"),
    ),
    h("div", { class: "baize" }, h("div", { class: "middle" }, grid())),
    game.isWon &&
      h(
        "section",
        { class: "ending panel centred", "aria-label": "Result" },
        h("h2", {}, "You win!"),
        h("p", {}, winSentence()),
        best?.moves === game.moves &&
          best.ms === game.elapsedMs &&
          h("p", { class: "own" }, "That is your best at this size."),
        button("Play again", () => newGame(size), { id: "again", class: "button primary" }),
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

async function loadBests() {
  const [player] = await hall.profiles();
  for (const best of player.soloBests.filter((each) => each.game === GAME)) {
    noteScore(best.options.grid, {
      moves: countIn(best.facts, "moves"),
      ms: millis(best.duration),
    });
  }
}

begin();
setInterval(() => redraw(byId("time"), minutes(game.elapsedMs)), TICK_MS);
loadSizes().then(draw, report);
loadBests().then(draw, report);
