import { familyOf, type KinLine, linesOfRuns, originOf } from '../store/family.ts';
import { type Db, type LineRow, type RunRow, readText, writeText } from '../store/tables.ts';
import { ownerOfTurn } from '../store/turns.ts';

export function mayHaveHappened({ effect_status }: Pick<KinLine, 'effect_status'>): boolean {
  return effect_status !== null && effect_status !== 'failed';
}

/** The lines of the turns that a fork took over: its model has been told of them. */
async function inheritedOf(db: Db, run: RunRow, kin: KinLine[]): Promise<Set<KinLine>> {
  const owners = new Map<number, string>();
  for (const turn of new Set(kin.map(({ turn }) => turn)))
    owners.set(turn, await ownerOfTurn(db, { runId: run.id, turn }));
  return new Set(kin.filter(({ turn, run_id }) => owners.get(turn) === run_id));
}

function byCall(lines: KinLine[]): Map<string, KinLine[]> {
  const groups = new Map<string, KinLine[]>();
  for (const line of lines) if (!groups.get(line.call_hash)?.push(line)) groups.set(line.call_hash, [line]);
  return groups;
}

/**
 * Holds lines against what the run's forks, fallbacks and ancestors did. The first equal line takes the first
 * effect that this run does not know of, and so on, and is not run. One more than that goes to a person with a
 * warning. A line that was edited is known by its original arguments too.
 */
export async function matchKin(db: Db, run: RunRow, lines: LineRow[]): Promise<LineRow[]> {
  const family = await familyOf(db, run);
  if (family.length === 1) return lines;
  const all = await linesOfRuns(
    db,
    family.map(({ id }) => id),
  );
  const kin = all.filter(({ run_id }) => run_id !== run.id);
  const inherited = await inheritedOf(db, run, kin);
  const given = new Set(lines.map(({ id }) => id));
  const known = all.filter((line) => inherited.has(line) || (line.run_id === run.id && !given.has(line.id)));
  const taken = new Set(known.filter(({ status }) => status !== 'superseded').map(({ id, same_as }) => same_as ?? id));
  const happened = byCall(kin.filter(mayHaveHappened));
  const untaken = new Map([...happened].map(([hash, equal]) => [hash, equal.values()]));
  const rejected = byCall(kin.filter(({ status }) => status === 'rejected'));
  const isFallback = originOf(run)?.kind === 'fallback';

  const take = (hash: string): KinLine | undefined => {
    for (const line of untaken.get(hash) ?? []) if (taken.size < taken.add(line.id).size) return line;
    return undefined;
  };
  return lines.map((line): LineRow => {
    const match = take(line.call_hash);
    if (match !== undefined) {
      const reason = writeText(`Run ${match.run_id} ran it already, as effect ${match.id}.`);
      return { ...line, status: 'matched', same_as: match.id, reason };
    }
    const [twin] = happened.get(line.call_hash) ?? [];
    if (twin !== undefined && line.status === 'pending') {
      return {
        ...line,
        reason: writeText(`Possible duplicate: run ${twin.run_id} already ran an equal line (${twin.id}).`),
      };
    }
    const refusal = rejected.get(line.call_hash)?.at(-1);
    if (refusal === undefined || line.status !== 'pending') return line;
    const reason = writeText(`Asked for earlier, in run ${refusal.run_id}. ${readText(refusal.reason)}`);
    // An operator may fork a run in order to ask again. Nobody has chosen that for a fallback.
    return { ...line, reason, ...((isFallback || inherited.has(refusal)) && { status: 'rejected' }) };
  });
}
