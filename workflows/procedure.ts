import { PROCEDURE_STEP, type RunInput } from '../core/steps.ts';
import { change, live } from './life.ts';
import { endProcedure, runScript } from './steps.ts';

/** A run with no model: one script, and its lines through the same gate. */
export function procedureRun({ runId, turn, atGate }: RunInput): Promise<void> {
  return live(runId, async (bell) => {
    if (atGate || (await runScript({ runId, ...PROCEDURE_STEP })).proposed) await change({ runId, turn }, bell);
    return endProcedure({ runId });
  });
}
