/**
 * Calls `task` at this interval until the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @param {() => unknown} task
 */
export function every(ms, signal, task) {
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : task()), ms);
}
