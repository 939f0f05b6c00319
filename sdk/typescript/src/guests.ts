// Keeping a guest's token good, for as long as they keep coming.

import type { AnswerTo } from "./calls.js";
import type { Connection } from "./connection.js";
import { ask } from "./retries.js";
import { backOffMs, millis } from "./time.js";

const RENEWAL_MS = 24 * 60 * 60 * 1000;
const FIRST_RETRY = 4;

export const isGuest = ({ caller }: Connection) =>
  caller?.role === "player" && caller.playerId.startsWith("guest-");

/** Runs until the player is closed. A token that is not new may have been stored for weeks. */
export async function keepRenewing(
  hall: Connection,
  isNew: boolean,
  patienceMs: number,
  onToken: (token: string) => void,
) {
  const untilDue = (expiresAt: number) => Math.min((expiresAt - hall.now()) / 2, RENEWAL_MS);
  let waitMs = isNew ? untilDue(millis(hall.caller?.expiresAt)) : 0;
  for (let failures = 0; !hall.life.isStopped; ) {
    try {
      if (waitMs > 0) await hall.life.sleep(waitMs);
      const answer = await ask(hall, { case: "renewGuest", value: {} }, patienceMs);
      const { token, expiresAt } = answer as AnswerTo<"renewGuest">;
      hall.renew(token);
      onToken(token);
      failures = 0;
      waitMs = untilDue(millis(expiresAt));
    } catch {
      // If the token itself is refused, the socket says so and stops.
      waitMs = backOffMs(FIRST_RETRY + failures++);
    }
  }
}
