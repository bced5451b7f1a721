import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { transact } from '../approvals/transaction.ts';
import { endRun } from '../approvals/transitions.ts';
import { CountersignError } from '../core/errors.ts';
import { randomId } from '../core/ids.ts';
import { address } from '../core/policy.ts';
import {
  hasEnded,
  type Page,
  RUN_STATUSES,
  type Run,
  type RunEvent,
  type RunStatus,
  type TraceEntry,
} from '../core/records.ts';
import { parseArguments } from '../core/schema.ts';
import { wellFormed } from '../core/text.ts';
import { addEvent, eventsAfter } from '../store/events.ts';
import { enqueue } from '../store/outbox.ts';
import { describeRun, getRun, insertRun, listRuns } from '../store/runs.ts';
import type { RunRow } from '../store/tables.ts';
import { readTrace } from '../store/trace.ts';
import { type Backend, booksOf, type PageOptions, paging } from './backend.ts';
import { deliver, syncRun } from './relay.ts';

export interface StartOptions {
  agent: string;
  /** At most 200,000 characters. */
  task: string;
  /** An id is used once: the same request again returns that run, and another is refused. Default a random one. */
  id?: string;
  /** The mail address of the person who asks for the run. They cannot approve its lines. */
  as?: string;
}

export interface RunOperations {
  /** Returns as soon as the run is stored and handed to Temporal. */
  start(options: StartOptions): Promise<Run>;
  get(id: string): Promise<Run>;
  /** Newest first. */
  list(options?: PageOptions & { status?: RunStatus; agent?: string }): Promise<Page<Run>>;
  /** Every use of a tool, direct or from a script, in the order of the run's steps. */
  trace(id: string, options?: PageOptions): Promise<Page<TraceEntry>>;
  /** The run's story from its start. With `follow`, it goes on until the run has ended. */
  events(id: string, options?: { follow?: boolean; signal?: AbortSignal }): AsyncIterable<RunEvent>;
  /** Until the run has ended or, with `until: 'waiting'`, also until it waits for a person. */
  wait(id: string, options?: { until?: 'ended' | 'waiting'; signal?: AbortSignal }): Promise<Run>;
  /** Voids every line that has not begun, approved or not. An effect that is under way is left to finish. */
  cancel(id: string): Promise<Run>;
}

const startOptions = z.strictObject({
  agent: z.string(),
  task: z.string().max(200_000).regex(/\S/, 'is empty').transform(wellFormed),
  id: z
    .string()
    .regex(
      /^[A-Za-z0-9][\w.:@-]{0,127}$/,
      'must be up to 128 letters, digits and . _ : @ -, and start with a letter or digit',
    )
    .default(() => `run-${randomId(12)}`),
  as: address.optional(),
});

const listOptions = z.strictObject({
  ...paging,
  status: z.enum(RUN_STATUSES).optional(),
  agent: z.string().optional(),
});

const POLL_MS = 100;
const POLLS_BETWEEN_SYNCS = 20;
const EVENT_PAGE = 1000;

async function start(backend: Backend, options: StartOptions): Promise<RunRow> {
  const { agent, task, id, as } = parseArguments(startOptions, options);
  const { agents } = await backend.config();
  if (!agents.has(agent)) {
    throw new CountersignError(
      'invalid',
      `There is no agent "${agent}". The config has: ${[...agents.keys()].join(', ')}.`,
    );
  }
  await backend.temporal.check();

  const request = { id, agent, task: JSON.stringify(task), requested_by: as ?? null };
  const message = await backend.db.transaction().execute(async (trx) => {
    const fresh = { uid: randomId(26), reason: null, result: null, error: null, last_event: 0, ended_at: null };
    if (!(await insertRun(trx, { ...request, ...fresh, status: 'running', created_at: Date.now() }))) return undefined;
    await addEvent(trx, id, { kind: 'run', text: `Run ${id} of ${agent} started${as ? ` by ${as}` : ''}` });
    return enqueue(trx, id, 'start');
  });
  if (message !== undefined) await deliver(backend, message);

  const run = await getRun(backend.db, id);
  if (run.agent === agent && run.task === request.task && run.requested_by === request.requested_by) return run;
  throw new CountersignError(
    'refused',
    `The id "${id}" belongs to a run with another agent, task or requester. Use a new id.`,
  );
}

/** The run as it stands, again and again. */
async function* poll(backend: Backend, id: string, signal: AbortSignal | undefined): AsyncGenerator<RunRow, never> {
  for (let round = 1; ; round++) {
    const run = await getRun(backend.db, id);
    yield round % POLLS_BETWEEN_SYNCS === 0 ? await syncRun(backend, run) : run;
    await sleep(POLL_MS, undefined, { signal });
  }
}

export function runOperations(backend: Backend): RunOperations {
  const { db } = backend;
  return {
    start: async (options) => describeRun(db, await start(backend, options)),

    get: async (id) => describeRun(db, await syncRun(backend, await getRun(db, id))),

    async list(options = {}) {
      const filter = parseArguments(listOptions, options);
      const { items, next } = await listRuns(db, filter);
      const runs = await Promise.all(items.map(async (row) => describeRun(db, await syncRun(backend, row))));
      return { items: runs.filter(({ status }) => status === (filter.status ?? status)), next };
    },

    async trace(id, options = {}) {
      await getRun(db, id);
      return readTrace(db, id, parseArguments(z.strictObject(paging), options));
    },

    async *events(id, { follow = false, signal } = {}) {
      let seq = 0;
      for await (const run of poll(backend, id, signal)) {
        while (seq < run.last_event) {
          const events = await eventsAfter(db, id, seq, EVENT_PAGE);
          yield* events;
          seq = events.at(-1)?.seq ?? run.last_event;
        }
        if (!follow || hasEnded(run.status)) return;
      }
    },

    async wait(id, { until = 'ended', signal } = {}) {
      const runs = poll(backend, id, signal);
      for (;;) {
        const { value: run } = await runs.next();
        if (hasEnded(run.status) || run.status === until) return describeRun(db, run);
      }
    },

    async cancel(id) {
      const message = await transact(booksOf(backend), id, async (tx) => {
        const { trx, run } = tx;
        if (run.status === 'cancelled') return undefined;
        if (hasEnded(run.status)) throw new CountersignError('refused', `Run ${id} has already ${run.status}.`);
        await endRun(tx, { status: 'cancelled' });
        return enqueue(trx, id, 'cancel');
      });
      if (message !== undefined) await deliver(backend, message);
      return describeRun(db, await getRun(db, id));
    },
  };
}
