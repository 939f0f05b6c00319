// Reaching a hall: stubs, tokens, refusals and retries.

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const CALL_TIMEOUT_MS = 8_000;
const SILENCE_MS = 8_000;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const definitions = loadSync(
  ["cardhall/v1/lobby.proto", "cardhall/v1/table.proto", "status.proto"],
  { includeDirs: [here("../../protos"), here(".")], enums: String, longs: Number, defaults: true },
);
const { LobbyService, TableService } = grpc.loadPackageDefinition(definitions).cardhall.v1;

// Left to itself, gRPC waits up to two minutes between attempts to connect.
const CHANNEL_OPTIONS = {
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1_000,
};

export class HallError extends Error {
  constructor(failure) {
    super(failure.details);
    const details = detailsOf(failure);
    const delay = details["google.rpc.RetryInfo"]?.retryDelay;
    this.reason = details["google.rpc.ErrorInfo"]?.reason ?? grpc.status[failure.code];
    if (delay) this.retryAfterMs = delay.seconds * 1000 + delay.nanos / 1e6;
    else if (isUnanswered(failure)) this.retryAfterMs = 100 + Math.random() * 300;
  }
}

const isUnanswered = ({ code }) =>
  [grpc.status.UNAVAILABLE, grpc.status.DEADLINE_EXCEEDED, grpc.status.CANCELLED].includes(code);

function detailsOf(failure) {
  const [status] = failure.metadata.get("grpc-status-details-bin");
  const found = {};
  for (const detail of status ? definitions["google.rpc.Status"].deserialize(status).details : []) {
    const type = detail.type_url.split("/").at(-1);
    found[type] = definitions[type]?.deserialize(detail.value);
  }
  return found;
}

/** Waits if the call is worth sending again, and otherwise throws. */
async function beforeRetry(failure) {
  const error = new HallError(failure);
  if (error.retryAfterMs === undefined) throw error;
  await sleep(error.retryAfterMs);
}

export class Hall {
  token = "";

  constructor(lobbyAddress, tableAddress) {
    const plaintext = grpc.credentials.createInsecure();
    this.lobby = new LobbyService(lobbyAddress, plaintext, CHANNEL_OPTIONS);
    this.table = new TableService(tableAddress, plaintext, CHANNEL_OPTIONS);
  }

  /** Sends the same request until it is answered or refused. */
  async call(stub, method, request) {
    for (;;) {
      const options = { deadline: Date.now() + CALL_TIMEOUT_MS };
      const [failure, response] = await new Promise((resolve) => {
        stub[method](request, this.#metadata(), options, (...outcome) => resolve(outcome));
      });
      if (!failure) return response;
      await beforeRetry(failure);
    }
  }

  /** Yields a stream's messages, and opens it again whenever it breaks or falls silent. */
  async *follow(stub, method, requestFor, onBreak = () => {}) {
    for (let attempt = 1; ; attempt++) {
      const stream = stub[method](requestFor(attempt), this.#metadata());
      const watchdog = setTimeout(() => stream.cancel(), SILENCE_MS);
      try {
        for await (const message of stream) {
          watchdog.refresh();
          yield message;
        }
      } catch (failure) {
        await beforeRetry(failure);
        onBreak();
      } finally {
        clearTimeout(watchdog);
        stream.on("error", () => {}).cancel();
      }
    }
  }

  close() {
    this.lobby.close();
    this.table.close();
  }

  #metadata() {
    const metadata = new grpc.Metadata();
    if (this.token) metadata.set("authorization", `Bearer ${this.token}`);
    return metadata;
  }
}
