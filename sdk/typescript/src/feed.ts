// One table's watch, carried on through drops and failovers.

import type { AnyAnswer, AnyRequest } from "./calls.js";
import type { Connection } from "./connection.js";
import { DeltaReader } from "./deltas.js";
import { Code, HallError } from "./errors.js";
import { CloseReason } from "./gen/cardhall/v1/table_pb.js";
import type { View } from "./gen/cardhall/v1/view_pb.js";
import { beforeRetry } from "./retries.js";
import type { Scope } from "./time.js";

export interface WatchRequest {
  tableId: string;
  inviteCode: string;
  spectate: boolean;
}

export interface Watcher {
  show(view: View): void;
  pause(sentence: string): void;
}

/** Returns when the table has ended, and throws if it can no longer be followed. */
export async function follow(
  hall: Connection,
  request: WatchRequest,
  watcher: Watcher,
  scope: Scope,
): Promise<void> {
  const clientId = 1 + Math.floor(Math.random() * 2 ** 31);
  let reader: DeltaReader;
  let attempt = 0;
  let failures = 0;

  function next(): AnyRequest {
    reader = new DeltaReader();
    return { case: "watchDeltas", value: { ...request, clientId, attempt: ++attempt } };
  }

  function isLast(answer: AnyAnswer) {
    if (answer.case === "delta") {
      failures = 0;
      watcher.show(reader.apply(answer.value));
    } else if (answer.case === "paused") {
      watcher.pause(answer.value.message);
    }
    return answer.case === "closed";
  }

  for (;;) {
    let last: AnyAnswer;
    try {
      last = await hall.exchange(next, isLast, scope);
    } catch (error) {
      if (error instanceof HallError && error.isRetryable && !scope.isStopped) {
        watcher.pause(error.message);
      }
      await beforeRetry(hall, error, failures++, scope);
      continue;
    }
    if (last.case !== "closed" || last.value.reason !== CloseReason.REPLACED) return;
    throw new HallError(Code.ABORTED, "REPLACED", last.value.message);
  }
}
