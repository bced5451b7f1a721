import type { WorkflowExecutionDescription } from '@temporalio/client';
import { transact } from '../approvals/transaction.ts';
import { endColumns, endRun } from '../approvals/transitions.ts';
import { isCountersignError, messageOf } from '../core/errors.ts';
import { hasEnded, type RunEnd } from '../core/records.ts';
import { DECIDED_SIGNAL, RESOLVED_SIGNAL } from '../core/steps.ts';
import { getApproval } from '../store/approvals.ts';
import { addEvent } from '../store/events.ts';
import { dueMessages, postponeMessage, removeMessage } from '../store/outbox.ts';
import { getRun, withRun } from '../store/runs.ts';
import type { OutboxRow, RunRow } from '../store/tables.ts';
import { type Backend, booksOf } from './backend.ts';
import { drain } from './drain.ts';

const ATTEMPTS_BEFORE_TELLING = 2;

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

function endIn({ status, raw }: WorkflowExecutionDescription): RunEnd | undefined {
  return raw.workflowExtendedInfo?.cancelRequested ? { status: 'cancelled' } : ENDED_IN_TEMPORAL[status.name];
}

/** A process that has no secret cannot audit an end, so it only shows it, and leaves it for another to store. */
async function end(backend: Backend, run: RunRow, how: RunEnd): Promise<RunRow> {
  try {
    await transact(booksOf(backend), run.id, (tx) => endRun(tx, how));
  } catch (error) {
    if (isCountersignError(error) && error.code === 'config') return { ...run, ...endColumns(how) };
    throw error;
  }
  return getRun(backend.db, run.id);
}

/** Temporal knows whether a run is alive. If it cannot be asked, the store's word stands. */
export async function syncRun(backend: Backend, run: RunRow): Promise<RunRow> {
  if (hasEnded(run.status)) return run;
  const description = await backend.temporal.describe(run.id).catch(() => undefined);
  const how = description && endIn(description);
  return how === undefined ? getRun(backend.db, run.id) : end(backend, run, how);
}

/** A run that was stopped in Temporal has no lines left to decide. */
export async function syncApproval(backend: Backend, id: string): Promise<void> {
  await syncRun(backend, await getRun(backend.db, (await getApproval(backend.db, id)).run_id));
}

/** Before money moves, not knowing is not good enough: this throws if Temporal cannot say. */
export async function confirmAlive(backend: Backend, runId: string): Promise<void> {
  const description = await backend.temporal.describe(runId);
  if (description === undefined) throw new Error('Temporal no longer has the workflow of this run.');
  const how = endIn(description);
  if (how !== undefined) await transact(booksOf(backend), runId, (tx) => endRun(tx, how));
}

async function send(backend: Backend, { run_id, kind, subject }: OutboxRow): Promise<void> {
  const { db, temporal } = backend;
  if (kind === 'cancel') return temporal.cancel(run_id);
  if (hasEnded((await getRun(db, run_id)).status)) return;
  if (kind === 'decided') return temporal.signal(run_id, DECIDED_SIGNAL, { approvalId: subject });
  if (kind === 'resolved') return temporal.signal(run_id, RESOLVED_SIGNAL, { effectId: subject });
  if (await temporal.start(run_id)) return;
  const error = 'Another workflow in this Temporal namespace already has this id. Start the run under a new one.';
  await transact(booksOf(backend), run_id, (tx) => endRun(tx, { status: 'failed', reason: 'not_started', error }));
}

/** Tells Temporal what the store has committed. If that fails, the message stays for any process to try again. */
export async function deliver(backend: Backend, message: OutboxRow): Promise<void> {
  const { db } = backend;
  try {
    await send(backend, message);
  } catch (error) {
    await postponeMessage(db, message);
    const run = await syncRun(backend, await getRun(db, message.run_id));
    if (message.attempts !== ATTEMPTS_BEFORE_TELLING || hasEnded(run.status)) return;
    const text = `The run cannot be woken in Temporal (${messageOf(error)}). That is being retried; if its workflow is gone for good, cancel the run`;
    return withRun(db, run.id, (trx) => addEvent(trx, run.id, { kind: 'retry', text }));
  }
  await removeMessage(db, message);
}

export function startRelay(backend: Backend, log: (message: string) => void): { stop(): Promise<void> } {
  const due = (limit: number): Promise<OutboxRow[]> => dueMessages(backend.db, limit);
  return drain({ name: 'outbox', pollMs: 500, batch: 50, due, handle: (message) => deliver(backend, message) }, log);
}
