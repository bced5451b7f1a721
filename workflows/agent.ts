import { continueAsNew } from '@temporalio/workflow';
import type { Plan } from '../activities/model.ts';
import type { RunInput, TurnRef } from '../core/steps.ts';
import { historyIsLong } from './history.ts';
import { change, live } from './life.ts';
import { askModel, callTool, inParallel, learn, runScript } from './steps.ts';

/** Runs the turn's calls and scripts side by side. True if there are changes to make. */
async function read(ref: TurnRef, plan: Plan & { kind: 'steps' }): Promise<boolean> {
  let { changes } = plan;
  const inOrder = async (positions: number[]): Promise<void> => {
    for (const position of positions) if ((await runScript({ ...ref, position })).proposed) changes = true;
  };
  const { workspace } = plan;
  await inParallel([
    ...plan.calls.map((position) => () => callTool({ ...ref, position })),
    ...plan.scripts.map((position) => () => inOrder([position])),
    // Each of these starts from the files that the one before left.
    ...(workspace ? [() => inOrder(workspace)] : []),
  ]);
  return changes;
}

/** One run: ask the model, do the reads, wait for signatures, do the effects, and round again. */
export function agentRun({ runId, turn: first, atGate }: RunInput): Promise<void> {
  return live(runId, async (bell) => {
    if (atGate) await change({ runId, turn: first }, bell);
    for (let turn = atGate ? first + 1 : first; ; turn++) {
      const ref = { runId, turn };
      if (historyIsLong()) await continueAsNew<typeof agentRun>(ref);
      const plan = await askModel(ref);
      if (plan.kind === 'ended') {
        if (plan.status === 'completed') await learn({ runId });
        return plan;
      }
      if (await read(ref, plan)) await change(ref, bell);
    }
  });
}
