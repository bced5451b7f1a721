import { type Arguments, parseChange } from '../approvals/change-arguments.ts';
import type { Agent } from '../core/agent.ts';
import { versionName } from '../core/procedure-records.ts';
import { hasEnded } from '../core/records.ts';
import type { Parsed } from '../core/schema.ts';
import type { ScriptLimits } from '../core/script-limits.ts';
import { type StepRef, stepName } from '../core/steps.ts';
import { count } from '../core/text.ts';
import { narrowedTo } from '../promotion/contracts.ts';
import { recordOutcome } from '../promotion/lifecycle.ts';
import { scriptTools } from '../sandbox/declarations.ts';
import type { Outcome, Proposal } from '../sandbox/protocol.ts';
import { SCRIPT_FORMAT } from '../sandbox/sandbox.ts';
import { explain } from '../sandbox/script-errors.ts';
import type { ScriptOutcome } from '../sandbox/session.ts';
import { claimScript, findDirectCall, findScript, newScript } from '../store/calls.ts';
import { addEvent } from '../store/events.ts';
import { getVersion } from '../store/procedures.ts';
import { getRun, procedureOf, withRun } from '../store/runs.ts';
import { type Db, type RunRow, type ScriptRow, writeText } from '../store/tables.ts';
import { ownerOfTurn } from '../store/turns.ts';
import { recordDirectCall } from './call.ts';
import { agentOf, type Context } from './context.ts';
import { Journal } from './journal.ts';
import { failure, GIVEN_UP, MOST_ATTEMPTS, performRead } from './read.ts';
import { type Job, jobOfProcedureRun, jobOfUse } from './script-job.ts';
import { readResult } from './stored-results.ts';
import { getToolUse } from './tool-uses.ts';

/** A line as its script left it, with its arguments parsed. */
export interface ProposedLine extends Arguments {
  tool: string;
}

async function checkProposals(agent: Agent, code: string, proposals: Proposal[]): Promise<Parsed<ProposedLine[]>> {
  const lines: ProposedLine[] = [];
  for (const { tool: name, input, line } of proposals) {
    const tool = agent.tools.get(name);
    const refuse = (problem: string): Parsed<never> => ({ ok: false, problem: explain(problem, line, code) });
    if (tool === undefined) return refuse(`There is no tool named ${JSON.stringify(name)}.`);
    if (tool.effect === 'read')
      return refuse(`${name} changes nothing, so it is not proposed. Use tools.${name}(args).`);
    if (tool.effect === 'write')
      return refuse(`${name} has no approvers, so a script cannot propose it. Call it directly.`);
    const args = await parseChange(tool, JSON.parse(input));
    if (!args.ok) return refuse(args.problem);
    lines.push({ tool: name, ...args.value });
  }
  return { ok: true, value: lines };
}

/** The results of the turns that a fork took over are with the run that carried them out. */
async function readEarlier(db: Db, step: StepRef, name: string): Promise<Outcome> {
  const runId = await ownerOfTurn(db, { runId: step.runId, turn: Number(/^"t(\d{1,9})\./.exec(name)?.[1] ?? 0) });
  return readResult(db, { ...step, runId }, name);
}

async function attempt(context: Context, agent: Agent, limits: ScriptLimits, journal: Journal): Promise<ScriptOutcome> {
  const { script, step } = journal;
  if (script.attempt > MOST_ATTEMPTS) return { kind: 'failed', error: GIVEN_UP, log: [] };
  if (script.format !== SCRIPT_FORMAT) {
    return { kind: 'failed', error: 'The script was begun by another version of the sandbox. Run it again.', log: [] };
  }
  const { tools, propose } = scriptTools(agent.tools.values());
  const names = { tools: tools.map(({ name }) => name), propose: propose.map(({ name }) => name) };
  return context.sandbox.run(
    { code: JSON.parse(script.code), input: script.input, clock: script.started_at, names, limits },
    {
      signal: context.signal,
      recorded: journal.recorded(),
      append: (entries) => journal.append(entries),
      call: ({ kind, name, input }, signal) =>
        kind === 'readResult'
          ? readEarlier(context.db, step, input)
          : performRead(context.tools, { agent, runId: step.runId, via: 'script', name, input, signal }),
    },
  );
}

async function finish(
  context: Context,
  run: RunRow,
  agent: Agent,
  journal: Journal,
  outcome: ScriptOutcome,
): Promise<boolean> {
  const { name, code, procedure_version: version } = journal.script;
  const lines =
    outcome.kind === 'returned'
      ? await checkProposals(agent, JSON.parse(code), outcome.proposals)
      : { ok: false as const, problem: outcome.error };
  const log = writeText(outcome.log.join('\n'));
  const calls = `${count(journal.calls, 'call')}, ${journal.failedCalls} failed`;
  const title = titleOf(journal.script);
  // A procedure's own run is judged at its end, by its lines as well.
  const judge = async (db: Db): Promise<void> => {
    if (version === null || run.kind !== 'agent') return;
    await recordOutcome({ ...context, db }, { name, version }, lines.ok ? undefined : lines.problem);
  };
  if (!lines.ok || outcome.kind === 'failed') {
    const error = lines.ok ? '' : lines.problem;
    await journal.end({ error: writeText(error), log }, `${title} failed (${calls}): ${error}`, judge);
    return false;
  }
  const proposed = lines.value.length;
  await journal.end(
    { result: outcome.result, lines: proposed > 0 ? JSON.stringify(lines.value) : null, log },
    `${title} ended: ${calls}, ${count(proposed, 'line')} proposed`,
    judge,
  );
  return proposed > 0;
}

function titleOf({ name, procedure_version: version }: Job): string {
  return version === null ? `Script ${name}` : `Procedure ${versionName({ name, version })}`;
}

async function begin(trx: Db, step: StepRef, job: Job): Promise<ScriptRow> {
  await claimScript(trx, newScript(step, { ...job, format: SCRIPT_FORMAT }));
  const script = await findScript(trx, step);
  if (script === undefined) throw new Error('The script that was just stored is missing.');
  if (script.ended_at === null) {
    const verb = script.attempt === 1 ? 'started' : `resumed after ${count(script.calls, 'journalled call')}`;
    await addEvent(trx, step.runId, { kind: 'script', subject: stepName(step), text: `${titleOf(script)} ${verb}` });
  }
  return script;
}

/** Nothing if the step cannot run. The model is then told why; a procedure's run finds that out at its end. */
async function jobFor(context: Context, run: RunRow, agent: Agent, step: StepRef): Promise<Job | undefined> {
  const procedure = procedureOf(run);
  if (procedure !== null) return jobOfProcedureRun(context, run, procedure);
  const use = await getToolUse(context.db, step);
  const job = await jobOfUse(context, run, agent, use);
  if (job.ok) return job.value;
  const call = { use, outcome: failure(job.problem), startedAt: Date.now() };
  await withRun(context.db, step.runId, (trx) => recordDirectCall(trx, step, call));
  return undefined;
}

/** Runs one script to its end, from its journal if an earlier attempt began it. */
export async function runScript(context: Context, step: StepRef): Promise<{ proposed: boolean }> {
  const { db } = context;
  const run = await getRun(db, step.runId);
  if (hasEnded(run.status) || (await findDirectCall(db, step))) return { proposed: false };
  const stored = await findScript(db, step);
  if (stored?.ended_at) return { proposed: stored.lines !== null };
  const whole = agentOf(context, run);
  const job = await jobFor(context, run, whole, step);
  if (job === undefined || whole.scripts === null) return { proposed: false };

  const script = await withRun(db, step.runId, (trx) => begin(trx, step, job));
  if (script.ended_at !== null) return { proposed: script.lines !== null };
  const { name, procedure_version: version } = script;
  const agent =
    version === null ? whole : narrowedTo(whole, JSON.parse((await getVersion(db, { name, version })).tools));
  const journal = new Journal(db, step, script);
  return {
    proposed: await finish(context, run, agent, journal, await attempt(context, agent, whole.scripts, journal)),
  };
}
