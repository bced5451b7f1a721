import { familyOf, type KinLine, linesEqualTo, linesOfRuns } from '../store/family.ts';
import type { Db, LineRow, RunRow } from '../store/tables.ts';
import { callsIn, groupBy, mayHaveHappened } from './kin.ts';

function ranSince(other: KinLine, line: LineRow): boolean {
  return mayHaveHappened(other) && (other.effect_at ?? 0) >= line.asked_at;
}

function conflict(other: KinLine, line: LineRow): string | undefined {
  const name = `An equal line (${other.id} of run ${other.run_id})`;
  if (ranSince(other, line)) return `${name} has run since, so the change would happen twice.`;
  if (other.status === 'rejected' && other.asked_at >= line.asked_at) return `${name} has been rejected since.`;
  const unbegun = other.effect_status === null || other.reopened === 1;
  const open = unbegun && (other.status === 'pending' || other.status === 'approved');
  return open ? `${name} is open, so the change would happen twice.` : undefined;
}

/**
 * Says, by line id, why a line that has lain still may not run on its old signatures. Since it was asked for, an
 * equal line has been run, rejected or asked for, in any run: a schedule's next one, say. Or a fork or fallback has
 * made changes, which may be the same ones in another form. The lines of one batch were signed side by side, so
 * they do not count.
 */
export async function overtakenLines(db: Db, run: RunRow, lines: LineRow[]): Promise<Map<string, string>> {
  const family = new Set((await familyOf(db, run)).map(({ id }) => id));
  const kin = await linesOfRuns(db, [...family]);
  const callsOf = callsIn(kin);
  const equal = await linesEqualTo(db, [...new Set(lines.flatMap(callsOf))]);
  const byCall = groupBy(equal, 'call_hash');
  const latest = new Map(equal.filter(({ status }) => status !== 'superseded').map((line) => [line.id, line]));
  const [lastChange] = kin
    .filter((line) => line.run_id !== run.id && mayHaveHappened(line))
    .sort((a, b) => (b.effect_at ?? 0) - (a.effect_at ?? 0));

  const whyOf = (line: LineRow): string | undefined => {
    const signed = line.policy !== null;
    for (const { id, run_id, turn } of callsOf(line).flatMap((call) => byCall.get(call) ?? [])) {
      const counts = run_id === run.id ? turn !== line.turn : signed || family.has(run_id);
      const other = counts ? latest.get(id) : undefined;
      const why = other && conflict(other, line);
      if (why !== undefined) return why;
    }
    if (!signed || lastChange === undefined || !ranSince(lastChange, line)) return undefined;
    return `Run ${lastChange.run_id} has made changes for the same job since, which may include this one in another form.`;
  };
  const overtaken = new Map<string, string>();
  for (const line of lines) {
    const why = whyOf(line);
    if (why !== undefined) overtaken.set(line.id, why);
  }
  return overtaken;
}
