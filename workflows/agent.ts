import { ApplicationFailure, CancellationScope, continueAsNew, isCancellation, sleep } from '@temporalio/workflow';
import type { Plan } from '../activities/model.ts';
import type { TurnRef } from '../core/steps.ts';
import { type Bell, listenForSignals, passGate } from './gate.ts';
import { historyIsLong } from './history.ts';
import { askModel, callTool, inParallel, recordCancellation, runScript } from './steps.ts';

/** Where a history begins. */
export interface AgentRunInput extends TurnRef {
  /** The turn's reads are done, and its lines are at the gate. */
  atGate?: boolean;
}

/** Runs the turn's calls and scripts side by side. True if there are changes to make. */
async function read(ref: TurnRef, plan: Plan & { kind: 'steps' }): Promise<boolean> {
  let { changes } = plan;
  await inParallel([
    ...plan.calls.map((position) => () => callTool({ ...ref, position })),
    ...plan.scripts.map((position) => async () => {
      if ((await runScript({ ...ref, position })).proposed) changes = true;
    }),
  ]);
  return changes;
}

async function change(ref: TurnRef, bell: Bell): Promise<void> {
  if ((await passGate(ref, bell)) === 'history_is_long') await continueAsNew<typeof agentRun>({ ...ref, atGate: true });
}

/** The store has the run's end already. This makes Temporal show the same. */
async function conclude({ status, reason }: Plan & { kind: 'ended' }): Promise<void> {
  if (status === 'completed') return;
  // A cancellation is stored first, and Temporal hears of it a moment later.
  if (status === 'cancelled') await sleep('1 minute');
  throw ApplicationFailure.nonRetryable('`countersign runs show` has the cause.', reason ?? status);
}

/** One run: ask the model, do the reads, wait for signatures, do the effects, and round again. */
export async function agentRun({ runId, turn: first, atGate }: AgentRunInput): Promise<void> {
  const bell = listenForSignals();
  try {
    if (atGate) await change({ runId, turn: first }, bell);
    for (let turn = atGate ? first + 1 : first; ; turn++) {
      const ref = { runId, turn };
      if (historyIsLong()) await continueAsNew<typeof agentRun>(ref);
      const plan = await askModel(ref);
      if (plan.kind === 'ended') return await conclude(plan);
      if (await read(ref, plan)) await change(ref, bell);
    }
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => recordCancellation({ runId }));
    throw error;
  }
}
