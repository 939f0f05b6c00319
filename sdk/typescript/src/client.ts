// The way into a hall.

import { type AnswerTo, repeatable } from "./calls.js";
import { Connection, type TokenSource, type WebSocketClass } from "./connection.js";
import type { DealOptions } from "./deal/audit.js";
import { Code, HallError, unreachable } from "./errors.js";
import { isGuest, keepRenewing } from "./guests.js";
import { callApart } from "./listeners.js";
import { Player } from "./player.js";
import { ask } from "./retries.js";

export interface ClientOptions extends DealOptions {
  /** How long to retry signing in, a call, or opening a table. An open table is retried for ever. */
  patienceMs?: number;
  /** Hears when a socket is lost, and when it is back. */
  onConnection?: (isConnected: boolean) => void;
  /** Hears when the hall will no longer take a player's token. Their calls and tables then fail. */
  onSignedOut?: (error: HallError) => void;
  /** Hears of a guest's first token, and of each that renews it. Store it, or the guest is lost. */
  onToken?: (token: string, playerId: string) => void;
  /** For where there is no global one, as before Node 22. */
  WebSocket?: WebSocketClass;
}

/** A hall's address and settings. Each player that it signs in has a socket of their own. */
export class Client {
  #url: string;
  #options: ClientOptions;
  #patienceMs: number;
  #connections = new Set<Connection>();

  /** `url` is the gateway's, such as "wss://hall.example/ws". */
  constructor(url: string, options: ClientOptions = {}) {
    this.#url = url.trim();
    if (!/^wss?:\/\/./i.test(this.#url)) {
      throw new TypeError(`A gateway's address is like "wss://hall.example/ws", not "${url}".`);
    }
    this.#options = options;
    this.#patienceMs = options.patienceMs ?? 60_000;
  }

  /** Whoever the token names. A guest's renews itself. For any other, give a function. */
  player(token: string | TokenSource): Promise<Player> {
    return this.#signIn(token, false);
  }

  async #signIn(token: string | TokenSource, isNewGuest: boolean): Promise<Player> {
    if (typeof token !== "function" && !token?.trim()) {
      throw new HallError(Code.UNAUTHENTICATED, "TOKEN_MISSING", "The token is empty.");
    }
    const hall = this.#connect(token);
    const lift = hall.life.limit(this.#patienceMs, unreachable);
    await new Promise((resolve, reject) => {
      hall.life.onStop(reject);
      hall.changes.add(() => hall.caller && resolve(hall.caller));
    });
    lift();
    hall.life.onStop((reason) => {
      const isRefusal = reason instanceof HallError && reason.code !== Code.CANCELLED;
      if (isRefusal) queueMicrotask(() => this.#options.onSignedOut?.(reason));
    });
    const player = new Player(hall, this.#patienceMs, this.#options);
    if (typeof token === "string" && isGuest(hall)) {
      const tell = (latest: string) => callApart(() => this.#options.onToken?.(latest, player.id));
      if (isNewGuest) tell(token);
      keepRenewing(hall, isNewGuest, this.#patienceMs, tell);
    }
    return player;
  }

  /** A new player, at a hall that allows guests. Keep their latest token to come back as them. */
  async guest(displayName = ""): Promise<Player> {
    const request = repeatable("signInAsGuest", { displayName });
    const door = this.#connect();
    const guest = await ask(door, request, this.#patienceMs).finally(() => door.life.stop());
    return this.#signIn((guest as AnswerTo<"signInAsGuest">).token, true);
  }

  /** Opens new sockets at once. Call it when the device's network changes. */
  reconnect() {
    for (const hall of this.#connections) hall.reconnect();
  }

  /** Closes every player, as if the network had dropped: seats are kept for a while. */
  close() {
    for (const hall of this.#connections) hall.close();
  }

  #connect(token?: string | TokenSource): Connection {
    const { WebSocket = globalThis.WebSocket, onConnection } = this.#options;
    if (!WebSocket) {
      throw new TypeError(
        'There is no WebSocket here. Pass one from "ws" as the option WebSocket.',
      );
    }
    const hall = new Connection(this.#url, WebSocket, token);
    let told: boolean | undefined;
    hall.changes.add(() => {
      if (told === !hall.isLost) return;
      told = !hall.isLost;
      onConnection?.(told);
    });
    this.#connections.add(hall);
    hall.life.onStop(() => this.#connections.delete(hall));
    return hall;
  }
}
