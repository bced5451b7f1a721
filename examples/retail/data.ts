import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { type Action, applyAll } from './changes.ts';
import { type Shop, shopSchema } from './shop.ts';

const text = z.string().nullish();
const values = z.record(z.string(), z.json()).default({});
const call = z.object({ name: z.string(), arguments: values, requestor: text });
const setUpCall = z
  .object({ func_name: z.string(), arguments: values, env_type: text })
  .transform(({ func_name, env_type, ...rest }) => ({ name: func_name, requestor: env_type, ...rest }));

/** What the customer does is not the agent's to do, and cannot reach the shop's database. */
function agentsOwn(each: z.ZodType<z.output<typeof call>>) {
  return z
    .array(each)
    .nullish()
    .transform((calls): Action[] =>
      (calls ?? []).flatMap(({ requestor, ...action }) => (requestor === 'user' ? [] : action)),
    );
}

const task = z.object({
  id: z.union([z.string(), z.int().transform(String)]),
  user_scenario: z.object({
    instructions: z.union([
      z.string(),
      z.object({ reason_for_call: z.string(), known_info: text, unknown_info: text, task_instructions: text }),
    ]),
  }),
  initial_state: z
    .object({
      initialization_data: z.object({ agent_data: z.record(z.string(), z.unknown()).nullish() }).nullish(),
      initialization_actions: agentsOwn(setUpCall),
      message_history: z.array(z.object({ role: z.string(), content: text, tool_calls: agentsOwn(call) })).nullish(),
    })
    .nullish(),
  evaluation_criteria: z.object({ actions: agentsOwn(call) }).nullish(),
});

export interface Case {
  id: string;
  scenario: string;
  /** What was done before the task begins. */
  earlier: Action[];
  actions: Action[];
  /** A new copy of the shop, as the task finds it. */
  freshShop(): Shop;
}

function checked<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const [first] = error instanceof z.ZodError ? error.issues : [];
    const why = first ? `${z.core.toDotPath(first.path) || 'the top'}: ${first.message}` : Object(error).message;
    throw new Error(`${what} cannot be read as tau2 retail data (${why}).`);
  }
}

function readText(path: string): string {
  if (!existsSync(path))
    throw new Error(`There is no ${path}. Give --data the folder that holds db.json and tasks.json.`);
  return checked(path, () => new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
}

function readJson<T>(path: string, schema: z.ZodType<T>): T {
  const content = readText(path);
  return checked(path, () => schema.parse(JSON.parse(content)));
}

function merged(base: unknown, patch: unknown): unknown {
  if (base?.constructor !== Object || patch?.constructor !== Object) return structuredClone(patch);
  const changed = Object.entries(patch).map(([key, value]) => [key, merged(Object(base)[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

function scenarioOf({ user_scenario: { instructions: told }, initial_state }: z.output<typeof task>): string {
  const brief =
    typeof told === 'string'
      ? [told]
      : [told.known_info, told.unknown_info, told.reason_for_call, told.task_instructions];
  const history = (initial_state?.message_history ?? []).flatMap(({ role, content, tool_calls }) =>
    [content, ...tool_calls.map((each) => `${each.name}(${JSON.stringify(each.arguments)})`)].flatMap((said) =>
      said ? `${role}: ${said}` : [],
    ),
  );
  return [...brief, history.length > 0 && '\nThe conversation so far:', ...history].filter(Boolean).join('\n');
}

function caseOf(each: z.output<typeof task>, db: string): Case {
  const { id, initial_state: state } = each;
  const patch = state?.initialization_data?.agent_data;
  const patched = (): unknown => merged(JSON.parse(db), patch ?? {});
  if (patch) checked(`The shop of task ${id}, with its agent_data,`, () => shopSchema.parse(patched()));
  const earlier = [
    ...(state?.initialization_actions ?? []),
    ...(state?.message_history ?? []).flatMap(({ tool_calls }) => tool_calls),
  ];
  return {
    id,
    scenario: scenarioOf(each),
    earlier,
    actions: each.evaluation_criteria?.actions ?? [],
    freshShop: () => applyAll(patched() as Shop, earlier),
  };
}

export function loadData(folder: string): { policy: string | undefined; cases: Case[] } {
  const db = JSON.stringify(readJson(join(folder, 'db.json'), shopSchema));
  const cases = readJson(join(folder, 'tasks.json'), z.array(task)).map((each) => caseOf(each, db));
  const policy = join(folder, 'policy.md');
  return { policy: existsSync(policy) ? readText(policy) : undefined, cases };
}
