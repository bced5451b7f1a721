import { z } from 'zod';
import type { Agent } from '../core/agent.ts';
import { holdsHandle } from '../core/handles.ts';
import { derivedId } from '../core/ids.ts';
import { canonicalJson, type Json } from '../core/json.ts';
import { findScript, scriptSteps } from '../store/calls.ts';
import { insertSighting, lockCandidate } from '../store/candidates.ts';
import type { ProcedureRow } from '../store/procedure-tables.ts';
import { versionsWhere } from '../store/procedures.ts';
import type { Db, JsonText, RunRow, ScriptRow } from '../store/tables.ts';
import { driftOf } from './contracts.ts';
import { type Shape, shapeOf } from './syntax/shape.ts';

/** Whether a version can already do what a script with these literals and this input did. */
function covers(row: ProcedureRow, agent: Agent, literals: Json[], input: JsonText): boolean {
  const fixed: Json[] = JSON.parse(row.fixed);
  const fits = fixed.every(
    (value, slot) => value === null || canonicalJson(value) === canonicalJson(literals[slot] ?? null),
  );
  const takes = z.fromJSONSchema({ ...JSON.parse(row.parameters), required: [] }).safeParse(JSON.parse(input)).success;
  return fits && takes && driftOf(row, agent) === undefined;
}

/**
 * Counts a completed run's scripts of this format towards their candidates, and returns the ids of those. The work
 * is one lookup by identity for each script, however many are stored.
 */
export async function recognise(db: Db, run: RunRow, agent: Agent, format: number): Promise<string[]> {
  const last = new Map<string, { script: ScriptRow; shape: Shape }>();
  for (const step of await scriptSteps(db, run.id)) {
    const script = await findScript(db, { runId: run.id, ...step });
    if (!script?.result || script.procedure_version !== null || script.format !== format) continue;
    // A handle means nothing outside its run.
    if (holdsHandle(script.code) || holdsHandle(script.input)) continue;
    const shape = shapeOf(JSON.parse(script.code));
    if (shape.ok) last.set(derivedId('cd', run.agent, shape.value.identity), { script, shape: shape.value });
  }

  for (const [id, { script, shape }] of last) {
    await db.transaction().execute(async (trx) => {
      await lockCandidate(trx, { id, agent: run.agent, name: script.name, needed: agent.promotion.after });
      if (
        (await versionsWhere(trx, { candidate_id: id })).some((row) => covers(row, agent, shape.literals, script.input))
      )
        return;
      const { turn, position } = script;
      await insertSighting(trx, { candidate_id: id, run_id: run.id, turn, position, seen_at: Date.now() });
    });
  }
  return [...last.keys()];
}
