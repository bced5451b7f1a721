/** Undoes a start in reverse order, once. Node 20 has no AsyncDisposableStack. */
export class Cleanup {
  readonly #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  /** Runs `start`, and undoes as much as it did if it throws. */
  static async onFailure<T>(start: (cleanup: Cleanup) => Promise<T>): Promise<T> {
    const cleanup = new Cleanup();
    try {
      return await start(cleanup);
    } catch (error) {
      await cleanup.run().catch(() => {});
      throw error;
    }
  }

  add(step: () => unknown): void {
    this.#steps.unshift(step);
  }

  /** Every step runs, even after one has failed. */
  run(): Promise<void> {
    this.#running ??= (async () => {
      const errors: unknown[] = [];
      for (const step of this.#steps) await (async () => step())().catch((error: unknown) => errors.push(error));
      if (errors.length > 0) throw errors[0];
    })();
    return this.#running;
  }
}
