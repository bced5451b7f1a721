import type { RunInput } from '../core/steps.ts';
import { change, live } from './life.ts';
import { endRetry } from './steps.ts';

/** A run that had ended, open again for a line that an operator retries and for nothing else. */
export function retryRun({ runId, turn }: RunInput): Promise<void> {
  return live(runId, async (bell) => {
    await change({ runId, turn }, bell);
    return endRetry({ runId });
  });
}
