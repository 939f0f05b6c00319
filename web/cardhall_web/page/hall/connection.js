// One WebSocket to the gateway. It reconnects by itself, and repeats the calls that had no answer.

import { Code, HallError } from "./api.js";
import { backOffMs, setClock, sleep } from "./clock.js";
import { durationMs } from "./view.js";

/** @import { Answers, Caller, Failure, Frame } from "./api.js" */

const SILENCE_MS = 8000;
const CALL_ATTEMPTS = 10;
const AUTHENTICATE_ID = 1;

/**
 * Dispatches "change" when `isLost` changes, and "refused" when the hall will not take the token.
 */
export class Connection extends EventTarget {
  isLost = false;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<number, {request: () => object, receive: (frame: Frame) => void}>} */
  #open = new Map();
  #lastId = AUTHENTICATE_ID;
  #attempt = 0;
  #timer = 0;
  #life = new AbortController();
  /** @type {PromiseWithResolvers<Caller>} */
  #caller = Promise.withResolvers();
  #token;

  /** @param {string} token Empty only to sign in as a guest. */
  constructor(token) {
    super();
    this.#token = token;
    const { signal } = this.#life;
    addEventListener("offline", () => this.#lose(), { signal });
    addEventListener("online", () => this.isLost && this.#connect(), { signal });
    this.#connect();
  }

  /** Whom the token names. */
  get caller() {
    return this.#caller.promise;
  }

  close() {
    this.#life.abort();
    this.#hangUp();
  }

  /**
   * @template {keyof Answers} Name
   * @param {Name} name
   * @param {object} request
   * @param {AbortSignal} [signal]
   * @returns {Promise<Answers[Name]>}
   */
  async call(name, request = {}, signal = undefined) {
    for (let attempt = 1; ; attempt++) {
      const frame = await this.#exchange(
        () => ({ [name]: request }),
        () => true,
        signal,
      );
      if (!frame.failure) return /** @type {any} */ (frame)[name] ?? frame.view;
      // A hall may stay full for minutes, and a player had rather know than wait.
      const isFull = frame.failure.reason === "HALL_FULL";
      if (isFull || attempt === CALL_ATTEMPTS) throw new HallError(frame.failure);
      await waitToRetry(frame.failure, attempt);
    }
  }

  /**
   * Follows a stream to its end, through any outage. `receive` gets every frame, failures too.
   * @param {"watchChanges" | "watchTicket"} name
   * @param {() => object} request Called each time that it is sent.
   * @param {(frame: Frame) => void} receive
   * @param {AbortSignal} signal
   */
  async follow(name, request, receive, signal) {
    /** @param {Frame} frame */
    const isLast = (frame) => {
      receive(frame);
      return Boolean(frame.failure ?? frame.done ?? frame.closed);
    };
    for (let attempt = 1; ; attempt++) {
      const { failure } = await this.#exchange(() => ({ [name]: request() }), isLast, signal);
      if (!failure) return;
      await waitToRetry(failure, attempt);
    }
  }

  /**
   * @param {() => object} request
   * @param {(frame: Frame) => boolean} isLast
   * @param {AbortSignal} [signal]
   * @returns {Promise<Frame>}
   */
  #exchange(request, isLast, signal) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      const cancel = () => {
        this.#open.delete(id);
        this.#send({ id, cancel: {} });
        reject(signal?.reason);
      };
      /** @param {Frame} frame */
      const receive = (frame) => {
        if (!isLast(frame)) return;
        this.#open.delete(id);
        signal?.removeEventListener("abort", cancel);
        resolve(frame);
      };
      signal?.addEventListener("abort", cancel);
      this.#open.set(id, { request, receive });
      this.#send({ id, ...request() });
    });
  }

  #connect() {
    this.#hangUp();
    const url = `${location.protocol === "https:" ? "wss" : "ws"}://${location.host}/ws`;
    const socket = new WebSocket(url, "cardhall.v1.json");
    socket.onopen = () => {
      if (this.#token) this.#send({ id: AUTHENTICATE_ID, authenticate: { token: this.#token } });
      for (const [id, { request }] of this.#open) this.#send({ id, ...request() });
    };
    socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    socket.onclose = () => this.#lose();
    this.#socket = socket;
    this.#expectFrame();
  }

  /** @param {Frame} frame */
  #receive(frame) {
    this.#expectFrame();
    const serverTime = (frame.view ?? frame.change ?? frame.heartbeat ?? frame.authenticated)
      ?.serverTime;
    if (serverTime) setClock(serverTime);
    if (frame.id !== AUTHENTICATE_ID) {
      this.#open.get(frame.id)?.receive(frame);
    } else if (frame.authenticated) {
      this.#attempt = 0;
      this.#caller.resolve(frame.authenticated);
      this.#setLost(false);
    } else if (frame.failure && !isPassing(frame.failure)) {
      this.close();
      this.#caller.reject(new HallError(frame.failure));
      this.dispatchEvent(new Event("refused"));
    } else {
      this.#lose();
    }
  }

  #expectFrame() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), SILENCE_MS);
  }

  #lose() {
    this.#hangUp();
    this.#timer = setTimeout(() => this.#connect(), backOffMs(this.#attempt++));
    this.#setLost(true);
  }

  #hangUp() {
    clearTimeout(this.#timer);
    if (this.#socket)
      Object.assign(this.#socket, { onopen: null, onmessage: null, onclose: null }).close();
    this.#socket = undefined;
  }

  /** @param {boolean} isLost */
  #setLost(isLost) {
    if (this.isLost === isLost) return;
    this.isLost = isLost;
    this.dispatchEvent(new Event("change"));
  }

  /** @param {object} frame */
  #send(frame) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(frame));
  }
}

/** @param {Failure} failure */
export const isPassing = ({ code, retryDelay }) =>
  Boolean(retryDelay) || code === Code.UNAVAILABLE || code === Code.DEADLINE_EXCEEDED;

/**
 * Throws a failure that trying again will not mend.
 * @param {Failure} failure
 * @param {number} attempt
 */
async function waitToRetry(failure, attempt) {
  if (!isPassing(failure)) throw new HallError(failure);
  await sleep(Math.max(durationMs(failure.retryDelay), backOffMs(attempt - 1)));
}
