import { MOST_EVIDENCE } from '../core/procedure.ts';
import { type VersionRef, versionName } from '../core/procedure-records.ts';
import type { Parsed } from '../core/schema.ts';
import { alertOperators } from '../store/alerts.ts';
import { findScripts } from '../store/calls.ts';
import { findCandidate, latestSightings, lockCandidate, setProblem, startAfresh } from '../store/candidates.ts';
import type { CandidateRow, ProcedureRow } from '../store/procedure-tables.ts';
import { evidenceOf, insertVersion, lockName, versionsWhere } from '../store/procedures.ts';
import { type Db, type ScriptRow, writeText } from '../store/tables.ts';
import { appendToTrail } from '../store/trail.ts';
import { driftOf } from './contracts.ts';
import { type Draft, doubtAbout, draftFrom, type Rerun } from './draft.ts';
import { changeStatus } from './lifecycle.ts';
import { agentFor, inTransaction, type Registry } from './registry.ts';
import { activateOrReview } from './review.ts';

function commonestName(scripts: ScriptRow[]): string {
  const names = scripts.map(({ name }) => name).reverse();
  const uses = (name: string): number => names.filter((each) => each === name).length;
  return names.reduce((best, name) => (uses(name) > uses(best) ? name : best));
}

/** The agent's name is added if another agent has this one, or if the config numbers its versions. */
async function claimName(trx: Db, wanted: string, agent: string): Promise<string> {
  for (let round = 0; ; round++) {
    const suffix =
      round === 0 ? '' : `_${agent.toLowerCase().replaceAll('-', '_').slice(0, 24)}${round > 1 ? round : ''}`;
    const name = wanted.slice(0, 64 - suffix.length) + suffix;
    if ((await lockName(trx, name, agent)) !== agent) continue;
    if ((await versionsWhere(trx, { name })).every(({ origin }) => origin === 'promoted')) return name;
  }
}

async function store(
  { db, keys }: Registry,
  row: ProcedureRow,
  scripts: ScriptRow[],
  { cases }: Draft,
  actor: string | undefined,
): Promise<void> {
  const { name, version } = row;
  const evidence = scripts.map(({ run_id, turn, position }, index) => ({
    name,
    version,
    run_id,
    turn,
    position,
    input: cases[index] ?? null,
  }));
  await insertVersion(db, row, evidence);
  const data = {
    status: 'promoted',
    hash: row.content_hash,
    source: JSON.parse(row.source),
    runs: evidence.map(({ run_id }) => run_id),
  };
  await appendToTrail(db, keys, { kind: 'procedure', subject: versionName(row), actor, data });
}

async function holdForOperator(registry: Registry, row: ProcedureRow, doubt: string | undefined): Promise<void> {
  const name = versionName(row);
  const reasons = [
    doubt && `The script was not the whole job. ${doubt}`,
    row.version > 1 && `It would replace an earlier version: see \`countersign procedures diff ${name}\`.`,
    'It waits for an operator to activate it.',
  ];
  const reason = reasons.filter(Boolean).join(' ');
  await changeStatus(registry, row, { status: 'candidate', reason: writeText(reason) });
  await alertOperators(registry.db, {
    about: ['candidate', name],
    subject: `The procedure ${name} waits for an operator`,
    text: `${reason}\n\nSee \`countersign procedures show ${name}\`, and then \`countersign procedures activate ${name}\` or \`countersign procedures retire ${name}\`.`,
  });
}

/**
 * Makes a candidate's next version from its latest runs, if there are at least so many and it repeats each of them.
 * Of several attempts at once, one makes it, and the others return nothing.
 */
export async function promote(
  registry: Registry,
  candidate: CandidateRow,
  { rerun, least, actor }: { rerun: Rerun; least: number; actor?: string | undefined },
): Promise<Parsed<VersionRef> | undefined> {
  const { db } = registry;
  const { id } = candidate;
  const agent = agentFor(registry, candidate);
  const [last] = await versionsWhere(db, { candidate_id: id });
  const fresh = await findScripts(db, await latestSightings(db, id, candidate.needed));
  if (fresh.length < least) return undefined;
  // A wider version must still do what the last one did, unless the tools have changed since.
  const past = last && driftOf(last, agent) === undefined ? await findScripts(db, await evidenceOf(db, last)) : [];
  const scripts = [...new Map([...past, ...fresh].map((script) => [script.run_id, script])).values()].slice(
    -MOST_EVIDENCE,
  );

  const draft = await draftFrom(db, agent, scripts, rerun);
  if (!draft.ok) {
    await setProblem(db, id, writeText(draft.problem));
    return draft;
  }
  const doubt = await doubtAbout(db, scripts);

  return inTransaction(registry, async (inside): Promise<Parsed<VersionRef> | undefined> => {
    const trx = inside.db;
    await lockCandidate(trx, candidate);
    if ((await versionsWhere(trx, { candidate_id: id }))[0]?.version !== last?.version) return undefined;
    await startAfresh(trx, id);
    const name = await claimName(trx, last?.name ?? commonestName(fresh), agent.name);
    const version = ((await versionsWhere(trx, { name }))[0]?.version ?? 0) + 1;
    const row: ProcedureRow = {
      ...draft.value.content,
      ...{ name, version, agent: agent.name, origin: 'promoted', candidate_id: id, created_at: Date.now() },
      ...{ status: 'candidate', reason: null, description: null, failures: 0, activated_at: null, review_run: null },
    };
    await store(inside, row, scripts, draft.value, actor);
    if (doubt === undefined && version === 1) await activateOrReview(inside, row, actor);
    else await holdForOperator(inside, row, doubt);
    return { ok: true, value: { name, version } };
  });
}

export async function promoteIfDue(
  registry: Registry,
  id: string,
  rerun: Rerun,
): Promise<Parsed<VersionRef> | undefined> {
  const candidate = await findCandidate(registry.db, id);
  if (candidate === undefined || candidate.runs < candidate.needed) return undefined;
  return promote(registry, candidate, { rerun, least: candidate.needed });
}
