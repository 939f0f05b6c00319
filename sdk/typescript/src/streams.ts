// Reading a call that is answered many times.

import type { AnyAnswer, AnyRequest } from "./calls.js";
import type { Connection } from "./connection.js";
import { Code, HallError } from "./errors.js";
import { beforeRetry } from "./retries.js";
import { Scope } from "./time.js";

/**
 * A watch tells how things stand, so it is opened again after any break. Any other stream would
 * start over and repeat itself, so once it has begun a break is thrown.
 */
export async function* stream(
  hall: Connection,
  request: AnyRequest,
  signal?: AbortSignal,
): AsyncGenerator<unknown, void> {
  const scope = new Scope(signal);
  const unread: unknown[] = [];
  let mayRestart = true;
  let isOver = false;
  let wake = () => {};

  function isLast(answer: AnyAnswer) {
    if (answer.case === "done") return true;
    mayRestart = Boolean(request.case?.startsWith("watch"));
    unread.push(answer.value);
    wake();
    return false;
  }

  async function read() {
    for (let attempt = 0; ; attempt++) {
      try {
        return await hall.exchange(() => request, isLast, scope);
      } catch (error) {
        if (!mayRestart) throw error;
        await beforeRetry(hall, error, attempt, scope);
      }
    }
  }

  const sentence = "The connection was lost part of the way through. Ask again.";
  const broken = () => new HallError(Code.UNAVAILABLE, "STREAM_BROKEN", sentence);
  scope.onStop(hall.changes.add(() => hall.isLost && !mayRestart && scope.stop(broken())));
  const reading = read();
  const finish = () => {
    isOver = true;
    wake();
  };
  reading.then(finish, finish);
  try {
    while (unread.length > 0 || !isOver) {
      if (unread.length > 0) yield unread.shift();
      else await new Promise<void>((resolve) => (wake = resolve));
    }
    await reading;
  } finally {
    scope.stop();
  }
}
