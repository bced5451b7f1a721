import { CountersignError } from '../core/errors.ts';
import { isoTime } from '../core/records.ts';
import type { Pause } from '../core/replay-records.ts';
import { enqueue } from '../store/outbox.ts';
import { ALL_AGENTS, insertPause, listPauses, removePauses, runsWithApprovedLines } from '../store/pauses.ts';
import { type Db, readText, writeText } from '../store/tables.ts';
import { appendToTrail } from '../store/trail.ts';
import { type Backend, booksOf } from './backend.ts';
import { checkAgentName } from './jobs.ts';

export interface PauseRequest {
  agent?: string | undefined;
  as?: string | undefined;
  reason?: string | undefined;
}

export async function pausesOf(db: Db): Promise<Pause[]> {
  return (await listPauses(db)).map(({ agent, paused_by, reason, paused_at }) => ({
    agent: agent === ALL_AGENTS ? null : agent,
    by: paused_by,
    reason: readText(reason),
    since: isoTime(paused_at),
  }));
}

/** It needs neither Temporal nor, for all agents, a config that loads. */
export async function pause(backend: Backend, { agent, as, reason }: PauseRequest): Promise<void> {
  const { db, keys } = booksOf(backend);
  if (agent !== undefined) await checkAgentName(backend, agent);
  const row = { agent: agent ?? ALL_AGENTS, paused_by: as ?? null, reason: writeText(reason), paused_at: Date.now() };
  await db.transaction().execute(async (trx) => {
    if (!(await insertPause(trx, row))) return;
    await appendToTrail(trx, keys, { kind: 'pause', subject: row.agent, actor: as, data: { paused: true, reason } });
  });
}

export async function resume(backend: Backend, { agent, as }: PauseRequest): Promise<void> {
  const { db, keys } = booksOf(backend);
  const pauses = (await listPauses(db)).map((row) => row.agent);
  if (agent !== undefined && !pauses.includes(agent)) {
    await checkAgentName(backend, agent);
    if (pauses.includes(ALL_AGENTS))
      throw new CountersignError('refused', `All agents are paused, not ${agent} by itself. Resume them all.`);
  }
  await db.transaction().execute(async (trx) => {
    for (const row of await removePauses(trx, agent)) {
      await appendToTrail(trx, keys, { kind: 'pause', subject: row.agent, actor: as, data: { paused: false } });
    }
  });
  // Only now, so that a run which saw the pause is sure to be found. Every worker delivers these.
  const held = await runsWithApprovedLines(db, agent);
  await db.transaction().execute(async (trx) => {
    for (const runId of held) await enqueue(trx, runId, 'resolved');
  });
}
