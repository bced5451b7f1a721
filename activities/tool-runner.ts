import pLimit, { type LimitFunction } from 'p-limit';
import type { Tool } from '../core/check-tool.ts';

/** Holds each tool to its `concurrency` across all the runs, agents and scripts of one worker. */
export class ToolRunner {
  readonly #limits = new Map<string, LimitFunction>();

  /** Resolves to nothing, without waiting for its turn, if the signal is aborted before the work begins. */
  inTurn<T>(tool: Tool, signal: AbortSignal, work: () => Promise<T>): Promise<T | undefined> {
    const key = `${tool.name} ${tool.concurrency}`;
    const limit = this.#limits.get(key) ?? pLimit(tool.concurrency);
    this.#limits.set(key, limit);
    if (signal.aborted) return Promise.resolve(undefined);

    return new Promise((resolve, reject) => {
      const leave = (): void => resolve(undefined);
      signal.addEventListener('abort', leave);
      limit(() => {
        signal.removeEventListener('abort', leave);
        return signal.aborted ? undefined : work();
      }).then(resolve, reject);
    });
  }
}
