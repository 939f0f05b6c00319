// One player's WebSocket. It signs in, reconnects, and resends the calls that had no last answer.

import { fromBinary } from "@bufbuild/protobuf";
import { type AnyAnswer, type AnyRequest, encode } from "./calls.js";
import { Code, HallError } from "./errors.js";
import { type Authenticated, ServerFrameSchema } from "./gen/cardhall/v1/gateway_pb.js";
import { Listeners } from "./listeners.js";
import { backOffMs, LONGEST_TIMER_MS, millis, Scope } from "./time.js";

const SUBPROTOCOL = "cardhall.v1.proto";
const SILENCE_MS = 8000;
const RENEW_AHEAD_MS = 60_000;
const LEAST_RENEWAL_GAP_MS = 250;

/** Gives a token that is good now. It is asked again before that one expires, or if it is refused. */
export type TokenSource = () => string | Promise<string>;

/** The standard `WebSocket` class, or one like it, such as that of the package `ws`. */
export type WebSocketClass = new (url: string, protocol: string) => object;

type Timer = ReturnType<typeof setTimeout>;
type OpenCall = { frame: () => Uint8Array<ArrayBuffer>; receive: (answer: AnyAnswer) => void };

export class Connection {
  /** Stopped for good by closing, or by a token that the hall will not take. */
  readonly life = new Scope();
  readonly changes = new Listeners();
  /** Whom the token names, once the hall has said. */
  caller: Authenticated | undefined;
  isLost = false;
  token: string;
  #source: TokenSource | undefined;
  #isFetchingToken = false;
  #needsToken: boolean;
  /** The source gave it for this very socket, so asking again would not help. */
  #isTokenFresh = false;
  #open: () => WebSocket;
  #socket: WebSocket | undefined;
  #isOpen = false;
  #calls = new Map<number, OpenCall>();
  #lastId = 0;
  #signInId = 0;
  #attempt = 0;
  #timer: Timer | undefined;
  #renewal: Timer | undefined;
  #clockLeadMs = Date.now() - performance.now();

  /** Without a token it can only sign a guest in. */
  constructor(url: string, Socket: WebSocketClass, token?: string | TokenSource) {
    this.#open = () => new Socket(url, SUBPROTOCOL) as WebSocket;
    this.token = typeof token === "string" ? token.trim() : "";
    this.#source = typeof token === "function" ? token : undefined;
    this.#needsToken = Boolean(this.#source);
    this.life.onStop(() => this.#hangUp());
    this.#connect();
  }

  /** The hall's time. The device's own may be wrong, so only its stopwatch is used. */
  now(): number {
    return performance.now() + this.#clockLeadMs;
  }

  renew(token: string) {
    this.token = token.trim();
    this.#signIn();
  }

  reconnect() {
    if (this.life.isStopped) return;
    this.#setLost(true);
    this.#connect();
  }

  close() {
    this.life.stop(new HallError(Code.CANCELLED, "CLIENT_CLOSED", "This player has been closed."));
  }

  /**
   * Sends a request, again on each new socket, until `isLast` says so of an answer. A failure is
   * thrown. `request` is called each time.
   */
  exchange(
    request: () => AnyRequest,
    isLast: (answer: AnyAnswer) => boolean,
    outer: Scope,
  ): Promise<AnyAnswer> {
    return new Promise((resolve, reject) => {
      const id = ++this.#lastId;
      let unsent: Uint8Array<ArrayBuffer> | undefined = encode(id, request());
      const frame = () => {
        const next = unsent ?? encode(id, request());
        unsent = undefined;
        return next;
      };
      const scope = new Scope(outer);
      scope.onStop(this.life.onStop((reason) => scope.stop(reason)));
      scope.onStop((reason) => {
        if (this.#calls.delete(id)) this.#send(encode(id, { case: "cancel", value: {} }));
        reject(reason);
      });
      if (scope.isStopped) return;
      const receive = (answer: AnyAnswer) => {
        if (answer.case === "failure") reject(HallError.from(answer.value));
        else if (isLast(answer)) resolve(answer);
        else return;
        this.#calls.delete(id);
        scope.stop(answer);
      };
      this.#calls.set(id, { frame, receive });
      if (this.#isOpen) this.#send(frame());
    });
  }

  #connect() {
    this.#hangUp();
    if (this.life.isStopped) return;
    if (this.#needsToken) return void this.#fetchToken();
    const socket = this.#open();
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#isOpen = true;
      this.#signIn();
      for (const { frame } of this.#calls.values()) this.#send(frame());
    };
    socket.onmessage = ({ data }) => this.#receive(new Uint8Array(data));
    // Node's own WebSocket fires only `error` when it cannot connect.
    socket.onclose = socket.onerror = () => this.#lose();
    this.#socket = socket;
    this.#expectFrame();
  }

  async #fetchToken() {
    if (this.#isFetchingToken || !this.#source) return;
    this.#isFetchingToken = true;
    try {
      const token = (await this.#source()).trim();
      if (!token) throw new HallError(Code.UNAUTHENTICATED, "TOKEN_MISSING", "The token is empty.");
      this.token = token;
      this.#needsToken = false;
      this.#isTokenFresh = true;
      if (this.#socket) this.#signIn();
      else this.#connect();
    } catch (error) {
      // An identity service can be out of reach just as the hall can.
      if (!this.caller) this.life.stop(error);
      else if (this.#socket) this.#renewIn(backOffMs(this.#attempt++));
      else this.#lose();
    } finally {
      this.#isFetchingToken = false;
    }
  }

  #signIn() {
    if (!this.token || !this.#isOpen) return;
    this.#signInId = ++this.#lastId;
    try {
      this.#send(encode(this.#signInId, { case: "authenticate", value: { token: this.token } }));
    } catch (error) {
      this.life.stop(error);
    }
  }

  #receive(data: Uint8Array) {
    this.#expectFrame();
    try {
      const { id, answer } = fromBinary(ServerFrameSchema, data);
      if (answer.value && "serverTime" in answer.value && answer.value.serverTime) {
        this.#clockLeadMs = millis(answer.value.serverTime) - performance.now();
      }
      if (answer.case === "authenticated") this.#admit(answer.value);
      else if (answer.case === "failure" && id === this.#signInId) {
        this.#refuse(HallError.from(answer.value));
      } else if (answer.case) this.#calls.get(id)?.receive(answer);
    } catch {
      // What cannot be read cannot be skipped. A new socket starts from whole views.
      this.#lose();
    }
  }

  #admit(caller: Authenticated) {
    if (this.caller && this.caller.playerId !== caller.playerId) {
      const sentence = "The new token is another player's.";
      return this.life.stop(new HallError(Code.PERMISSION_DENIED, "OTHER_PLAYER", sentence));
    }
    this.caller = caller;
    this.#attempt = 0;
    this.#isTokenFresh = false;
    const leftMs = millis(caller.expiresAt) - this.now();
    this.#renewIn(Math.max(leftMs - RENEW_AHEAD_MS, leftMs / 2, LEAST_RENEWAL_GAP_MS));
    this.isLost = false;
    this.changes.tell();
  }

  #refuse(error: HallError) {
    if (error.isRetryable) return this.#lose();
    if (!this.#source || this.#isTokenFresh) return this.life.stop(error);
    this.#needsToken = true;
    this.#lose();
  }

  #renewIn(ms: number) {
    clearTimeout(this.#renewal);
    if (!this.#source) return;
    this.#renewal = setTimeout(() => this.#fetchToken(), Math.min(ms, LONGEST_TIMER_MS));
  }

  #expectFrame() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), SILENCE_MS);
  }

  #lose() {
    this.#hangUp();
    if (this.life.isStopped) return;
    // By the next attempt it may have grown old.
    this.#isTokenFresh = false;
    this.#timer = setTimeout(() => this.#connect(), backOffMs(this.#attempt++));
    this.#setLost(true);
  }

  #hangUp() {
    clearTimeout(this.#timer);
    clearTimeout(this.#renewal);
    const socket = this.#socket;
    this.#socket = undefined;
    this.#isOpen = false;
    if (!socket) return;
    // The package `ws` throws an error that has no listener.
    socket.onopen = socket.onmessage = socket.onclose = socket.onerror = () => {};
    socket.close();
  }

  #setLost(isLost: boolean) {
    if (this.isLost === isLost) return;
    this.isLost = isLost;
    this.changes.tell();
  }

  #send(frame: Uint8Array<ArrayBuffer>) {
    if (this.#isOpen) this.#socket?.send(frame);
  }
}
