// Sending a call again, for as long as that can help.

import type { AnyRequest } from "./calls.js";
import type { Connection } from "./connection.js";
import { HallError, unreachable } from "./errors.js";
import { backOffMs, Scope } from "./time.js";

/** An expired token is renewed, or else it ends the connection and all its calls. */
const isPassing = (error: unknown): error is HallError =>
  error instanceof HallError && (error.isRetryable || error.reason === "TOKEN_EXPIRED");

/** Waits if the call is worth sending again, and otherwise throws the error. */
export async function beforeRetry(hall: Connection, error: unknown, attempt: number, scope: Scope) {
  if (scope.isStopped || hall.life.isStopped || !isPassing(error)) throw error;
  // A turn's clock starts again as soon as its table has a new server.
  const waitMs = backOffMs(error.reason === "TABLE_UNAVAILABLE" ? Math.min(attempt, 1) : attempt);
  await scope.sleep(Math.max(error.retryAfterMs ?? 0, waitMs));
}

/** The answer's message, if it has one. When patience runs out, the latest failure is thrown. */
export async function ask(
  hall: Connection,
  request: AnyRequest,
  patienceMs: number,
  outer?: Scope | AbortSignal,
): Promise<unknown> {
  const scope = new Scope(outer);
  let latest: unknown;
  scope.limit(patienceMs, () => latest ?? unreachable());
  try {
    for (let attempt = 0; ; attempt++) {
      try {
        const answer = await hall.exchange(
          () => request,
          () => true,
          scope,
        );
        return answer.case === "done" ? undefined : answer.value;
      } catch (error) {
        // A hall may stay full for minutes, and a player had rather know than wait.
        if (error instanceof HallError && error.reason === "HALL_FULL") throw error;
        latest = error;
        await beforeRetry(hall, error, attempt, scope);
      }
    }
  } finally {
    scope.stop();
  }
}
