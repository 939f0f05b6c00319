// Times, waits and giving up. React Native's AbortSignal has no `reason`, `any` or `timeout`.

/** A Timestamp in milliseconds since 1970, or a Duration in milliseconds. 0 if it is absent. */
export const millis = (time?: { seconds: bigint; nanos: number }): number =>
  time ? Number(time.seconds) * 1000 + time.nanos / 1e6 : 0;

/** A random wait that doubles with each attempt from 0, up to 5 s. */
export const backOffMs = (attempt: number) =>
  Math.min(250 * 2 ** attempt, 5000) * (0.5 + Math.random() / 2);

/** A longer timer would fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Work that can be stopped: by hand, by the signal or scope that it lies in, or by a time limit. */
export class Scope {
  /** Why it was stopped; undefined until then. */
  reason: unknown;
  #listeners = new Set<(reason: unknown) => void>();

  constructor(outer?: Scope | AbortSignal) {
    if (outer instanceof Scope) {
      this.onStop(outer.onStop((reason) => this.stop(reason)));
    } else if (outer) {
      const stop = () => this.stop(outer.reason);
      outer.addEventListener("abort", stop);
      this.onStop(() => outer.removeEventListener("abort", stop));
      if (outer.aborted) stop();
    }
  }

  get isStopped(): boolean {
    return this.reason !== undefined;
  }

  stop(reason: unknown = Object.assign(new Error("It was cancelled."), { name: "AbortError" })) {
    if (this.isStopped) return;
    this.reason = reason;
    for (const listener of this.#listeners) listener(reason);
    this.#listeners.clear();
  }

  /** Returns a function that removes the listener. */
  onStop(listener: (reason: unknown) => void): () => void {
    if (this.isStopped) listener(this.reason);
    else this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Returns a function that lifts the limit. */
  limit(ms: number, why: () => unknown): () => void {
    const timer = setTimeout(() => this.stop(why()), Math.min(ms, LONGEST_TIMER_MS));
    const lift = () => clearTimeout(timer);
    this.onStop(lift);
    return lift;
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        forget();
        resolve();
      }, ms);
      const forget = this.onStop((reason) => {
        clearTimeout(timer);
        reject(reason);
      });
    });
  }
}
