/** An app's callbacks. One that throws is reported as uncaught, and stops nothing here. */
export class Listeners<Args extends unknown[] = []> {
  #all = new Set<(...args: Args) => unknown>();

  /** Returns a function that removes the listener. */
  add(listener: (...args: Args) => unknown): () => void {
    this.#all.add(listener);
    return () => void this.#all.delete(listener);
  }

  tell(...args: Args) {
    for (const listener of [...this.#all]) {
      if (this.#all.has(listener)) callApart(() => listener(...args));
    }
  }
}

export function callApart(callback: () => unknown) {
  try {
    callback();
  } catch (error) {
    throwApart(error);
  }
}

export function throwApart(error: unknown) {
  setTimeout(() => {
    throw error;
  });
}
