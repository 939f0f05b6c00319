// Where an invite code leads: see the table and its stake, then sit down or only watch.

import { unusualOptions } from "../hall/games.js";
import { go, inviteCodeIn, link, linkToPlace, placeIn } from "../routes.js";
import { HallError, millis, TablePreview_State as State } from "../sdk.js";
import { field, form, h, redraw } from "../ui/dom.js";
import { report, sentenceOf } from "../ui/notices.js";
import { poll } from "../ui/timers.js";
import { chips, counted, details, listed } from "../ui/words.js";
import { nameField, saveName } from "./rename.js";

/** @import { Profile, TablePreview } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */

const PROFILE_WAIT_MS = 2000;
const REFRESH_MS = 3000;
const WRONG_CODE = ["UNKNOWN_INVITE_CODE", "INVALID_INVITE_CODE"];

/** @type {Partial<Record<State, [heading: string, why: string]>>} */
const CLOSED = {
  [State.FULL]: ["This table is full", "If a seat comes free, it will be offered here."],
  [State.PLAYING]: ["This match has begun", "It takes no more players."],
  [State.ENDED]: ["This table has ended", "Ask your friend for a new invitation."],
};

/** @type {Screen} */
export async function invited(room, inviteCode = "") {
  const { hall, names, main, signal } = room;
  const look = async () => (await hall.call("getInvite", { inviteCode }, { signal })).table;
  /** @type {TablePreview | undefined} */
  let table;
  /** @type {Profile | undefined} */
  let player;
  try {
    [table, [player]] = await Promise.all([
      look(),
      hall.profiles([], { signal: AbortSignal.timeout(PROFILE_WAIT_MS) }).catch(() => []),
    ]);
  } catch (error) {
    if (!(error instanceof HallError && WRONG_CODE.includes(error.reason))) throw error;
    const mayBeAParty = error.reason === "UNKNOWN_INVITE_CODE";
    const party = mayBeAParty && (await hall.party(inviteCode, { signal }).catch(() => undefined));
    if (party) return location.replace(link("party", party.partyCode));
    const why = [h("h1", {}, "No such invitation"), h("p", {}, sentenceOf(error))];
    return redraw(main, codeForm("panel narrow", why));
  }
  const known = player?.displayName ?? "";

  /** @param {string} name */
  async function sit(name) {
    if (name !== known) await saveName(hall, name, signal);
    const answer = await hall.call("join", { inviteCode, stake: table?.stake }, { signal });
    location.replace(linkToPlace(placeIn(answer)));
  }

  function draw() {
    if (!table || signal.aborted) return;
    const { tableId, state, yourSeat, yourStake } = table;
    const hasEnded = state === State.ENDED;
    if (yourSeat !== undefined && !hasEnded) {
      return location.replace(link("table", tableId, inviteCode));
    }
    names.learn(table.playerIds);
    const [heading, why] = CLOSED[state] ?? ["You are invited", ""];
    const seat = yourStake ? `Take a seat for ${chips(yourStake)}` : "Take a seat";
    const buttons = [
      why
        ? h("a", { class: "button", key: "lobby", href: link() }, "Back to the lobby")
        : h("button", { class: "button primary" }, seat),
      !hasEnded &&
        h("a", { class: "button", href: link("watch", tableId, inviteCode) }, "Just watch"),
    ];
    redraw(
      main,
      form(
        (read) => sit(read("name")).catch(report),
        { class: "panel narrow" },
        h("h1", {}, heading),
        terms(room, table),
        h("p", {}, why || cost(table, player?.balance)),
        !why && nameField(known),
        h("div", { class: "buttons" }, buttons),
      ),
    );
  }

  names.addEventListener("change", draw, { signal });
  poll(REFRESH_MS, signal, async () => {
    if (table?.state === State.ENDED) return;
    table = await look();
    draw();
  });
  return draw();
}

/** @param {Room} room @param {TablePreview} table */
function terms({ games, names, titleOf }, table) {
  const game = games.find(({ name }) => name === table.game);
  const company = table.playerIds.map((id) => names.of(id));
  if (table.bots) company.push(counted(table.bots, "bot"));
  return h(
    "div",
    { class: "terms" },
    h("b", {}, titleOf(table.game)),
    company.length > 0 && [" with ", h("bdi", {}, listed(company))],
    h(
      "small",
      {},
      details(
        table.state === State.OPEN && `${table.freeSeats.length} of ${table.seats} seats free`,
        ...unusualOptions(game, table.options),
        table.turnTimeout && `${millis(table.turnTimeout) / 1000} s a turn`,
        table.rated ? "rated" : "not rated",
      ),
    ),
  );
}

/** @param {TablePreview} table @param {bigint | undefined} balance */
function cost({ stake, yourStake }, balance) {
  if (!yourStake) return "There is no stake.";
  const price =
    yourStake > stake
      ? `You come back with the ${chips(yourStake)} that you left with.`
      : `The stake is ${chips(stake)}.`;
  if (balance === undefined) return price;
  return `${price} You have ${balance < yourStake ? "only " : ""}${chips(balance)}.`;
}

/** @param {string} look @param {import("../ui/dom.js").Child} heading */
export function codeForm(look, heading) {
  const code = h("input", {
    name: "code",
    required: true,
    pattern: ".*\\S.*",
    maxlength: 2048,
    autocomplete: "off",
    autocapitalize: "characters",
  });
  return form(
    (read) => go("join", inviteCodeIn(read("code"))),
    { class: look },
    heading,
    h(
      "div",
      { class: "inline" },
      field("Invite code or link", code),
      h("button", { class: "button" }, "Open"),
    ),
  );
}
