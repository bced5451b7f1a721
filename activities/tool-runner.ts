import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Tool } from '../core/check-tool.ts';
import { formatDuration } from '../core/duration.ts';
import { isToolError } from '../core/errors.ts';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

/** Settles when the work does, when the time is up or when `parent` is aborted, even if the work ignores its signal. */
export function withTimeout<T>(
  ms: number,
  work: (signal: AbortSignal) => T | Promise<T>,
  parent?: AbortSignal,
): Promise<T> {
  return new Promise((resolve, reject) => {
    parent?.throwIfAborted();
    const controller = new AbortController();
    const settle = (): void => {
      clearTimeout(timer);
      parent?.removeEventListener('abort', abandon);
    };
    const abort = (reason: unknown): void => {
      settle();
      reject(reason);
      controller.abort(reason);
    };
    const abandon = (): void => abort(parent?.reason);
    const timer = setTimeout(
      () => abort(new Error(`No answer within the tool's timeout of ${formatDuration(ms)}.`)),
      ms,
    );
    parent?.addEventListener('abort', abandon);
    (async () => work(controller.signal))().finally(settle).then(resolve, reject);
  });
}

/** Calls something that changes nothing (a read, a preview, a reconcile) with the tool's timeout and retries. */
export async function retrying<T>(
  tool: Tool,
  signal: AbortSignal,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await withTimeout(tool.timeout, work, signal);
    } catch (error) {
      if (attempt >= tool.retries || isToolError(error) || signal.aborted) throw error;
      await sleep(Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS), undefined, { signal });
    }
  }
}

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
