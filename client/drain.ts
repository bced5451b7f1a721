import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';

export interface Queue<Item> {
  name: string;
  pollMs: number;
  batch: number;
  due(limit: number): Promise<Item[]>;
  handle(item: Item): Promise<unknown>;
}

const REPEAT_COMPLAINT_MS = 60_000;

/** Works through a queue in the store until it is stopped. One query serves all waiting runs. */
export function drain<Item>(
  { name, pollMs, batch, due, handle }: Queue<Item>,
  log: (message: string) => void,
): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  let last = { text: '', at: 0 };
  const complain = (error: unknown): undefined => {
    const text = `The ${name} could not be drained: ${messageOf(error)}`;
    if (text === last.text && Date.now() < last.at + REPEAT_COMPLAINT_MS) return;
    last = { text, at: Date.now() };
    log(text);
  };
  const draining = (async () => {
    while (!signal.aborted) {
      const items = (await due(batch).catch(complain)) ?? [];
      const handled = await Promise.all(items.map((item) => handle(item).then(() => true, complain)));
      if (handled.filter(Boolean).length < batch) await sleep(pollMs, undefined, { signal }).catch(() => {});
    }
  })();
  return {
    stop: () => {
      stopping.abort();
      return draining;
    },
  };
}
