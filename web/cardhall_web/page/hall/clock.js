// The hall's time. The device's own may be wrong, so only its stopwatch is used.

let offsetMs = 0;

/** @param {string} serverTime */
export function setClock(serverTime) {
  offsetMs = Date.parse(serverTime) - performance.now();
}

export const hallNow = () => performance.now() + offsetMs;

/**
 * A random wait that doubles with each attempt, up to 5 s.
 * @param {number} attempt
 */
export const backOffMs = (attempt) =>
  Math.min(250 * 2 ** attempt, 5000) * (0.5 + Math.random() / 2);

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Calls `task` at this interval until the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @param {() => unknown} task
 */
export function every(ms, signal, task) {
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : task()), ms);
}
