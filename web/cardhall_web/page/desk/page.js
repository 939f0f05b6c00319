// The support desk, for reviewers and operators: gets in, then shows what the address names.

import { enter, signInPanel } from "../hall/entrance.js";
import { showScreens } from "../hall/screens.js";
import { byId, redraw } from "../ui/dom.js";
import { tabReceiptStorage, tabStore } from "../ui/storage.js";
import { player } from "./player.js";
import { round } from "./round.js";
import { search } from "./search.js";
import { table } from "./table.js";

/** @typedef {(visit: import("../hall/screens.js").Visit, ...parts: string[]) => Promise<void>} Screen */

const WELCOME = "The desk takes a token that was made with “--role reviewer” or “--role operator”.";

const signIn = async () => redraw(byId("main"), signInPanel(WELCOME));

/** @type {Map<string, Screen>} */
const SCREENS = new Map(Object.entries({ player, table, round, "sign-in": signIn }));

// Without a token, `enter` would make a guest.
const hall = tabStore.get("token") ? await enter(tabReceiptStorage) : undefined;
if (hall?.role === "reviewer" || hall?.role === "operator") {
  byId("agent").textContent = `${hall.id} (${hall.role})`;
  showScreens(hall, "Back to the search", (name, visit, parts) =>
    (SCREENS.get(name) ?? search)(visit, ...parts),
  );
} else {
  signIn();
}
