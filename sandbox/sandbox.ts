import pLimit, { type LimitFunction } from 'p-limit';
import { compileEngine } from './engine.ts';
import type { Engine, Script } from './protocol.ts';
import { runSession, type ScriptHost, type ScriptOutcome } from './session.ts';
import { Thread } from './thread.ts';

/** Stored with each script. Raise it when an old journal could replay differently. */
export const SCRIPT_FORMAT = 1;

const IDLE_THREADS = 2;

/** A pool of threads, each of which gives one script at a time a fresh VM. */
export class Sandbox {
  readonly #slots: LimitFunction;
  readonly #engines = new Map<number, Promise<Engine>>();
  readonly #idle: Thread[] = [new Thread()];
  #closed = false;

  constructor(threads: number) {
    this.#slots = pLimit(threads);
  }

  /** Waits for a free thread. That wait counts against none of the script's limits. */
  run(script: Script, host: ScriptHost): Promise<ScriptOutcome> {
    return this.#slots(async () => {
      host.signal.throwIfAborted();
      const engine = await this.#engine(script.limits.memoryBytes);
      const thread = this.#idle.pop() ?? new Thread();
      try {
        await thread.ready;
        return await runSession(thread, engine, script, host);
      } finally {
        if (thread.alive && !this.#closed && this.#idle.length < IDLE_THREADS) this.#idle.push(thread);
        else await thread.terminate();
      }
    });
  }

  #engine(memoryBytes: number): Promise<Engine> {
    const engine = this.#engines.get(memoryBytes) ?? compileEngine(memoryBytes);
    this.#engines.set(memoryBytes, engine);
    return engine;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#idle.splice(0).map((thread) => thread.terminate()));
  }
}
