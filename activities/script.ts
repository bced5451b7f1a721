import { z } from 'zod';
import { type Arguments, parseChange } from '../approvals/change-arguments.ts';
import type { Agent } from '../core/agent.ts';
import { SCRIPT_TOOL } from '../core/check-tool.ts';
import { hasEnded } from '../core/records.ts';
import { type Parsed, parse } from '../core/schema.ts';
import type { ScriptLimits } from '../core/script-limits.ts';
import { type StepRef, stepName } from '../core/steps.ts';
import { count } from '../core/text.ts';
import { scriptTools } from '../sandbox/declarations.ts';
import type { Proposal } from '../sandbox/protocol.ts';
import { SCRIPT_FORMAT } from '../sandbox/sandbox.ts';
import { explain } from '../sandbox/script-errors.ts';
import type { ScriptOutcome } from '../sandbox/session.ts';
import { claimScript, findDirectCall, findScript, stepKey } from '../store/calls.ts';
import { addEvent } from '../store/events.ts';
import { getRun, withRun } from '../store/runs.ts';
import { type Db, type ScriptRow, writeText } from '../store/tables.ts';
import { recordDirectCall } from './call.ts';
import { agentOf, type Context } from './context.ts';
import { Journal } from './journal.ts';
import { failure, GIVEN_UP, MOST_ATTEMPTS, performRead } from './read.ts';
import { readResult } from './stored-results.ts';
import { getToolUse } from './tool-uses.ts';

export const scriptInput = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z][a-z0-9_]{0,63}$/, 'must be snake_case, at most 64 characters')
    .describe('A short snake_case name for the job. Use the same name whenever the job is the same.'),
  code: z
    .string()
    .max(200_000)
    .describe('JavaScript or TypeScript: the body of an async function, with top-level await and return.'),
  input: z
    .record(z.string(), z.unknown())
    .nullish()
    .describe('The values that vary between runs (ids, dates, thresholds). The code reads them as `input`.'),
});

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
          ? readResult(context.db, step, input)
          : performRead(context.tools, { agent, runId: step.runId, via: 'script', name, input, signal }),
    },
  );
}

async function finish(agent: Agent, journal: Journal, outcome: ScriptOutcome): Promise<boolean> {
  const { name, code } = journal.script;
  const lines =
    outcome.kind === 'returned'
      ? await checkProposals(agent, JSON.parse(code), outcome.proposals)
      : { ok: false as const, problem: outcome.error };
  const log = writeText(outcome.log.join('\n'));
  const calls = `${count(journal.calls, 'call')}, ${journal.failedCalls} failed`;
  if (!lines.ok || outcome.kind === 'failed') {
    const error = lines.ok ? '' : lines.problem;
    await journal.end({ error: writeText(error), log }, `Script ${name} failed (${calls}): ${error}`);
    return false;
  }
  const proposed = lines.value.length;
  await journal.end(
    { result: outcome.result, lines: proposed > 0 ? JSON.stringify(lines.value) : null, log },
    `Script ${name} ended: ${calls}, ${count(proposed, 'line')} proposed`,
  );
  return proposed > 0;
}

async function begin(trx: Db, step: StepRef, { name, code, input }: z.output<typeof scriptInput>): Promise<ScriptRow> {
  await claimScript(trx, {
    ...stepKey(step),
    name,
    code: JSON.stringify(code),
    input: JSON.stringify(input ?? {}),
    format: SCRIPT_FORMAT,
    attempt: 1,
    started_at: Date.now(),
    ended_at: null,
    result: null,
    error: null,
    log: null,
    lines: null,
    journal_length: 0,
    calls: 0,
    failed_calls: 0,
  });
  const script = await findScript(trx, step);
  if (script === undefined) throw new Error('The script that was just stored is missing.');
  if (script.ended_at === null) {
    const verb = script.attempt === 1 ? 'started' : `resumed after ${count(script.calls, 'journalled call')}`;
    await addEvent(trx, step.runId, { kind: 'script', subject: stepName(step), text: `Script ${name} ${verb}` });
  }
  return script;
}

/** Runs one script to its end, from its journal if an earlier attempt began it. */
export async function runScript(context: Context, step: StepRef): Promise<{ proposed: boolean }> {
  const { db } = context;
  const run = await getRun(db, step.runId);
  if (hasEnded(run.status) || (await findDirectCall(db, step))) return { proposed: false };
  const agent = agentOf(context, run);
  const use = await getToolUse(db, step);

  const args = parse(scriptInput, use.input);
  if (!args.ok || agent.scripts === null) {
    const outcome = failure(
      args.ok ? 'This agent cannot run scripts.' : `Invalid arguments for ${SCRIPT_TOOL}: ${args.problem}`,
    );
    await withRun(db, step.runId, (trx) => recordDirectCall(trx, step, { use, outcome, startedAt: Date.now() }));
    return { proposed: false };
  }

  const script = await withRun(db, step.runId, (trx) => begin(trx, step, args.value));
  if (script.ended_at !== null) return { proposed: script.lines !== null };
  const journal = new Journal(db, step, script);
  return { proposed: await finish(agent, journal, await attempt(context, agent, agent.scripts, journal)) };
}
