import { findRun, newRun } from '../store/runs.ts';
import { liveRunsOf, lockSchedule } from '../store/schedules.ts';
import { openRun } from '../store/start-run.ts';
import type { RunRow } from '../store/tables.ts';
import type { Context } from './context.ts';

/**
 * Stores the run of a schedule whose time has come. Temporal keeps a schedule's own workflows from overlapping;
 * only the store knows of their fallbacks, forks and replays.
 */
export async function beginScheduled(
  { db, log }: Context,
  { runId, schedule: uid }: { runId: string; schedule: string },
): Promise<RunRow['kind'] | 'skipped'> {
  return db.transaction().execute(async (trx) => {
    const schedule = await lockSchedule(trx, uid);
    const known = await findRun(trx, runId);
    if (known !== undefined || schedule === undefined) return known?.kind ?? 'skipped';
    const [open] = schedule.overlap === 'skip' ? await liveRunsOf(trx, schedule.name) : [];
    if (open !== undefined) {
      log(`The schedule ${schedule.name} skips a run, since run ${open} has not ended.`);
      return 'skipped';
    }
    const { agent, task, input, procedure_name, procedure_version, requested_by } = schedule;
    const kind = procedure_name === null ? 'agent' : 'procedure';
    const what = { agent, task, input, procedure_name, procedure_version, requested_by };
    await openRun(trx, newRun({ ...what, id: runId, kind, schedule: schedule.name }));
    return kind;
  });
}
