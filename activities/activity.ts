import { setMaxListeners } from 'node:events';
import { Context as Activity } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf } from '../core/errors.ts';
import { addEvent } from '../store/events.ts';
import { withRun } from '../store/runs.ts';
import type { Context, Services } from './context.ts';

const HEARTBEAT_MS = 1000;

/** An error's message can hold business data, so it goes to the log and the store, and not into the history. */
async function withoutContent(
  { db, log, attempt }: Context,
  runId: string,
  name: string,
  error: unknown,
): Promise<Error> {
  const text = `${name} failed and will be tried again: ${messageOf(error)}`;
  log(`Run ${runId}: ${text}`);
  if (Number.isInteger(Math.log2(attempt))) {
    // If it is the store that failed, the log has it.
    await withRun(db, runId, (trx) => addEvent(trx, runId, { kind: 'retry', text })).catch(() => {});
  }
  return ApplicationFailure.retryable("See `countersign runs show`, or the worker's log.", 'StepFailed');
}

export function activity<Ids extends { runId: string }, Result>(
  services: Services,
  name: string,
  step: (context: Context, ids: Ids) => Promise<Result>,
): (ids: Ids) => Promise<Result> {
  return async (ids) => {
    const current = Activity.current();
    const context: Context = { ...services, signal: current.cancellationSignal, attempt: current.info.attempt };
    setMaxListeners(0, context.signal);
    // Only a sign of life, and the way that a cancellation gets here.
    const pulse = setInterval(() => current.heartbeat(), HEARTBEAT_MS);
    try {
      return await step(context, ids);
    } catch (error) {
      context.signal.throwIfAborted();
      throw error instanceof ApplicationFailure ? error : await withoutContent(context, ids.runId, name, error);
    } finally {
      clearInterval(pulse);
    }
  };
}
