import { setTimeout as sleep } from 'node:timers/promises';
import { endRun } from '../approvals/transitions.ts';
import { messageOf } from '../core/errors.ts';
import { hasEnded, type RunEnd } from '../core/records.ts';
import { DECIDED_SIGNAL, RESOLVED_SIGNAL } from '../core/steps.ts';
import { dueMessages, postponeMessage, removeMessage } from '../store/outbox.ts';
import { getRun, withRun } from '../store/runs.ts';
import type { OutboxRow, RunRow } from '../store/tables.ts';
import type { Backend } from './backend.ts';

const POLL_MS = 500;
const BATCH = 50;

const ENDED_IN_TEMPORAL: Record<string, RunEnd> = {
  TERMINATED: { status: 'failed', reason: 'terminated', error: 'Its workflow was terminated in Temporal.' },
  TIMED_OUT: { status: 'failed', reason: 'timed_out', error: 'Its workflow timed out in Temporal.' },
  FAILED: {
    status: 'failed',
    reason: 'workflow_failed',
    error: "Its workflow failed. Temporal's history has the cause.",
  },
  CANCELLED: { status: 'cancelled' },
};

/** Temporal knows whether a run is alive. If it cannot be asked, the store's word stands. */
export async function syncRun({ db, temporal }: Backend, run: RunRow): Promise<RunRow> {
  if (hasEnded(run.status)) return run;
  const description = await temporal.describe(run.id).catch(() => undefined);
  const end = ENDED_IN_TEMPORAL[description?.status.name ?? ''];
  if (end !== undefined) await withRun(db, run.id, (trx, current) => endRun(trx, current, end));
  return getRun(db, run.id);
}

async function send({ db, temporal }: Backend, { run_id, kind, subject }: OutboxRow): Promise<void> {
  if (kind === 'cancel') return temporal.cancel(run_id);
  if (hasEnded((await getRun(db, run_id)).status)) return;
  if (kind === 'decided') return temporal.signal(run_id, DECIDED_SIGNAL, { approvalId: subject });
  if (kind === 'resolved') return temporal.signal(run_id, RESOLVED_SIGNAL, { effectId: subject });
  if (await temporal.start(run_id)) return;
  const error = 'Another workflow in this Temporal namespace already has this id. Start the run under a new one.';
  await withRun(db, run_id, (trx, run) => endRun(trx, run, { status: 'failed', reason: 'not_started', error }));
}

/** Tells Temporal what the store has committed. If that fails, the message stays for any process to try again. */
export async function deliver(backend: Backend, message: OutboxRow): Promise<boolean> {
  try {
    await send(backend, message);
  } catch {
    await postponeMessage(backend.db, message);
    await syncRun(backend, await getRun(backend.db, message.run_id));
    return false;
  }
  await removeMessage(backend.db, message);
  return true;
}

/** Drains the outbox until it is stopped. One query serves all waiting runs. */
export function startRelay(backend: Backend, log: (message: string) => void): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const draining = (async () => {
    while (!signal.aborted) {
      try {
        const due = await dueMessages(backend.db, BATCH);
        await Promise.all(due.map((message) => deliver(backend, message)));
        if (due.length === BATCH) continue;
      } catch (error) {
        log(`The outbox could not be drained: ${messageOf(error)}`);
      }
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
  })();
  return {
    stop: () => {
      stopping.abort();
      return draining;
    },
  };
}
