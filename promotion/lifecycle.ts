import { CountersignError } from '../core/errors.ts';
import { type VersionRef, versionName } from '../core/procedure-records.ts';
import { clip } from '../core/text.ts';
import { alertOperators } from '../store/alerts.ts';
import type { ProcedureRow } from '../store/procedure-tables.ts';
import { getVersion, lockName, updateVersion, type VersionState, versionsWhere } from '../store/procedures.ts';
import { readText, writeText } from '../store/tables.ts';
import { appendToTrail } from '../store/trail.ts';
import { driftOf } from './contracts.ts';
import { agentFor, inTransaction, type Registry } from './registry.ts';

// A version's transitions. Unless it says otherwise, each takes a registry that is inside a transaction.

/** Holds the name, and reads the version as it then stands. */
export async function lockVersion({ db }: Registry, ref: VersionRef): Promise<ProcedureRow> {
  await lockName(db, ref.name, (await getVersion(db, ref)).agent);
  return getVersion(db, ref);
}

export function canRun({ status }: ProcedureRow): boolean {
  return status === 'active' || status === 'inactive';
}

export function whyItCannotRun(row: ProcedureRow): string {
  const status = row.status === 'candidate' ? 'still a candidate' : row.status;
  return `${versionName(row)} is ${status}. ${readText(row.reason) ?? ''}`.trim();
}

export async function changeStatus(
  { db, keys }: Registry,
  row: ProcedureRow,
  state: Partial<VersionState> & Pick<VersionState, 'status'>,
  actor?: string,
): Promise<void> {
  await updateVersion(db, row, { reason: null, ...state });
  const data = { status: state.status, reason: readText(state.reason ?? null), hash: row.content_hash };
  await appendToTrail(db, keys, { kind: 'procedure', subject: versionName(row), actor, data });
}

export function checkFit(registry: Pick<Registry, 'config'>, row: ProcedureRow): void {
  const drift = driftOf(row, agentFor(registry, row));
  if (drift === undefined) return;
  throw new CountersignError(
    'refused',
    `${versionName(row)} does not fit today's tools. ${drift} It needs a new version.`,
  );
}

/** One version of a name is active at a time. */
export async function activate(registry: Registry, row: ProcedureRow, actor?: string): Promise<void> {
  if (row.status === 'active') return;
  checkFit(registry, row);
  for (const other of await versionsWhere(registry.db, { name: row.name, status: 'active' })) {
    await changeStatus(registry, other, { status: 'inactive' }, actor);
  }
  await changeStatus(registry, row, { status: 'active', failures: 0, activated_at: Date.now() }, actor);
}

async function suspend(registry: Registry, row: ProcedureRow, reason: string): Promise<void> {
  const name = versionName(row);
  await changeStatus(registry, row, { status: 'suspended', reason: writeText(reason) });
  await alertOperators(registry.db, {
    about: ['suspended', name, row.activated_at],
    subject: `The procedure ${name} is suspended`,
    text: `${reason}\n\nIt no longer runs, and is not offered to its agent. See \`countersign procedures show ${name}\`. Once the cause is put right, \`countersign procedures activate ${name}\` lets it run again.`,
  });
}

/** Call it before anything is audited in its transaction: a name is always locked before the trail. */
export async function recordOutcome(registry: Registry, ref: VersionRef, error: string | undefined): Promise<void> {
  if (error === undefined && (await getVersion(registry.db, ref)).failures === 0) return;
  const row = await lockVersion(registry, ref);
  const failures = error === undefined ? 0 : row.failures + 1;
  await updateVersion(registry.db, row, { failures });
  if (error === undefined || !canRun(row) || failures < agentFor(registry, row).promotion.suspendAfter) return;
  const streak = failures === 1 ? 'It failed' : `It failed ${failures} times in a row. The last time`;
  await suspend(registry, row, `${streak}: ${clip(error, 1000)}`);
}

/** Outside a transaction. Suspends a version that no longer fits its tools, and returns it as it then stands. */
export async function suspendIfDrifted(registry: Registry, row: ProcedureRow): Promise<ProcedureRow> {
  const agent = registry.config.agents.get(row.agent);
  const drift = agent && canRun(row) ? driftOf(row, agent) : undefined;
  if (drift === undefined) return row;
  return inTransaction(registry, async (inside) => {
    const now = await lockVersion(inside, row);
    if (canRun(now)) await suspend(inside, now, drift);
    return getVersion(inside.db, row);
  });
}

/** Outside a transaction. The active versions that still fit their tools. */
export async function activeVersions(registry: Registry, agent?: string): Promise<ProcedureRow[]> {
  const rows: ProcedureRow[] = [];
  for (const row of await versionsWhere(registry.db, { agent, status: 'active' })) {
    rows.push(await suspendIfDrifted(registry, row));
  }
  return rows.filter(({ status }) => status === 'active');
}
