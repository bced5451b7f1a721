import type { Agent } from '../core/agent.ts';
import { contentHash } from '../core/ids.ts';
import type { Recording } from '../core/recording.ts';
import type { Parsed } from '../core/schema.ts';
import { stepName } from '../core/steps.ts';
import { recordingOf, toolsCalled } from '../store/calls.ts';
import { linesOfRun } from '../store/lines.ts';
import type { ProcedureRow } from '../store/procedure-tables.ts';
import type { Db, ScriptRow } from '../store/tables.ts';
import { contractsOf, narrowedTo } from './contracts.ts';
import { generalise } from './syntax/generalise.ts';
import { shapeOf } from './syntax/shape.ts';

/** Runs a script from its journal alone, and says how it differs from its recording. */
export type Rerun = (recording: Recording, agent: Agent) => Promise<string | undefined>;

export interface Draft {
  content: Pick<ProcedureRow, 'source' | 'parameters' | 'tools' | 'fixed' | 'content_hash'>;
  /** For each script, the parameters that repeat it, as JSON. */
  cases: string[];
}

/** Layout, comments and local names are no part of it. */
export function hashOfSource(source: string): Parsed<string> {
  const shape = shapeOf(source);
  return shape.ok ? { ok: true, value: contentHash(shape.value.identity, shape.value.literals) } : shape;
}

/** One source for all these scripts, which has repeated each of them from its journal. */
export async function draftFrom(db: Db, agent: Agent, scripts: ScriptRow[], rerun: Rerun): Promise<Parsed<Draft>> {
  const samples = scripts.map(({ code, input }) => ({ code: JSON.parse(code), input: JSON.parse(input) }));
  const general = generalise(samples);
  if (!general.ok) return general;
  const { source, parameters, varying } = general.value;
  const [shape, hash] = [shapeOf(samples[0]?.code), hashOfSource(source)];
  if (!shape.ok) return shape;
  if (!hash.ok) return hash;

  const cases = general.value.cases.map((input) => JSON.stringify(input));
  const seen: string[] = [];
  for (const script of scripts) {
    seen.push(...(await toolsCalled(db, script)), ...new Set(recordingOf(db, script).lines.map(({ tool }) => tool)));
  }
  const tools = contractsOf(agent, source, seen);
  const lost = seen.find((name) => !Object.hasOwn(tools, name));
  if (lost !== undefined)
    return { ok: false, problem: `It uses ${lost}, which is not among the tools that scripts have.` };

  for (const [index, script] of scripts.entries()) {
    const recording = { ...recordingOf(db, script), code: source, input: cases[index] ?? '{}' };
    const difference = await rerun(recording, narrowedTo(agent, tools));
    if (difference === undefined) continue;
    return { ok: false, problem: `It does not repeat step ${stepName(script)} of run ${script.run_id}. ${difference}` };
  }
  const lifted = new Set(varying);
  const content = {
    source: JSON.stringify(source),
    parameters: JSON.stringify(parameters),
    tools: JSON.stringify(tools),
    fixed: JSON.stringify(shape.value.literals.map((value, slot) => (lifted.has(slot) ? null : value))),
    content_hash: hash.value,
  };
  return { ok: true, value: { content, cases } };
}

/** Why these scripts were not the whole job of their runs. */
export async function doubtAbout(db: Db, scripts: ScriptRow[]): Promise<string | undefined> {
  for (const { run_id, turn, position } of scripts) {
    for (const line of await linesOfRun(db, run_id)) {
      const [own, start] = [line.turn === turn && line.position === position, `In run ${run_id},`];
      if (!own) return `${start} the agent also made changes outside the script (${line.tool}).`;
      if (line.status === 'rejected') return `${start} people rejected lines that the script proposed.`;
      if (line.edited_by !== null) return `${start} people edited lines that the script proposed.`;
    }
  }
  return undefined;
}
