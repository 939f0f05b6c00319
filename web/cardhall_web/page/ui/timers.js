import { HallError } from "../sdk.js";

/**
 * Calls `task` at this interval until the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @param {() => unknown} task
 */
export function every(ms, signal, task) {
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : task()), ms);
}

/**
 * Like `every`, for asking the hall: one call at a time, and none from a hidden tab. A refusal
 * leaves what is on show as it was.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} ask
 */
export function poll(ms, signal, ask) {
  let isAsking = false;
  async function run() {
    if (isAsking || document.hidden) return;
    isAsking = true;
    try {
      await ask();
    } catch (error) {
      if (!(error instanceof HallError || signal.aborted)) throw error;
    } finally {
      isAsking = false;
    }
  }
  every(ms, signal, run);
  document.addEventListener("visibilitychange", run, { signal });
  run();
}
