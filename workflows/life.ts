import { ApplicationFailure, CancellationScope, continueAsNew, isCancellation, sleep } from '@temporalio/workflow';
import type { Ended } from '../activities/run-ends.ts';
import type { TurnRef } from '../core/steps.ts';
import { type Bell, listenForSignals, passGate } from './gate.ts';
import { recordCancellation } from './steps.ts';

/** Sees a turn's lines through the gate, in a new history if this one grows long. */
export async function change(ref: TurnRef, bell: Bell): Promise<void> {
  if ((await passGate(ref, bell)) === 'history_is_long') await continueAsNew({ ...ref, atGate: true });
}

/** What every run does around its work. The work stores the run's end, and this makes Temporal show the same. */
export async function live(runId: string, work: (bell: Bell) => Promise<Ended>): Promise<void> {
  try {
    const { status, reason } = await work(listenForSignals());
    if (status === 'completed') return;
    // A cancellation is stored first, and Temporal hears of it a moment later.
    if (status === 'cancelled') await sleep('1 minute');
    throw ApplicationFailure.nonRetryable('`countersign runs show` has the cause.', reason ?? status);
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => recordCancellation({ runId }));
    throw error;
  }
}
