import { makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { WORKFLOWS } from '../core/steps.ts';
import { beginScheduled } from './steps.ts';

/** What a schedule starts. It stores a run under its own id and becomes that run's workflow. */
export async function scheduledRun({ schedule }: { schedule: string }): Promise<void> {
  const runId = workflowInfo().workflowId;
  const kind = await beginScheduled({ runId, schedule });
  if (kind !== 'skipped') await makeContinueAsNewFunc({ workflowType: WORKFLOWS[kind] })({ runId, turn: 1 });
}
