import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { type Shop, shopSchema } from './shop.ts';

const text = z.string().nullish();
const action = z.object({ name: z.string(), arguments: z.record(z.string(), z.json()).default({}) });
const none = z.array(z.unknown()).max(0, 'is not supported: a trial starts from data, and from one message').nullish();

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
      initialization_actions: none,
      message_history: none,
    })
    .nullish(),
  evaluation_criteria: z.object({ actions: z.array(action).nullish() }).nullish(),
});

export type Action = z.output<typeof action>;

export interface Case {
  id: string;
  scenario: string;
  actions: Action[];
  /** A new copy of the shop, as the task finds it. */
  freshShop(): Shop;
}

function readText(path: string): string {
  if (existsSync(path)) return new TextDecoder().decode(readFileSync(path));
  throw new Error(`There is no ${path}. Give --data the folder that holds db.json and tasks.json.`);
}

function readJson<T>(path: string, schema: z.ZodType<T>): T {
  const content = readText(path);
  try {
    return schema.parse(JSON.parse(content));
  } catch (error) {
    const [first] = error instanceof z.ZodError ? error.issues : [];
    const why = first ? `${z.core.toDotPath(first.path) || 'the top'}: ${first.message}` : Object(error).message;
    throw new Error(`${path} is not tau2 retail data in UTF-8 JSON (${why}).`);
  }
}

function merged(base: unknown, patch: unknown): unknown {
  if (base?.constructor !== Object || patch?.constructor !== Object) return structuredClone(patch);
  const changed = Object.entries(patch).map(([key, value]) => [key, merged(Object(base)[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

export function loadData(folder: string): { policy: string | undefined; cases: Case[] } {
  const shop = JSON.stringify(readJson(join(folder, 'db.json'), shopSchema));
  const cases = readJson(join(folder, 'tasks.json'), z.array(task)).map((each): Case => {
    const { instructions: told } = each.user_scenario;
    const parts =
      typeof told === 'string'
        ? [told]
        : [told.known_info, told.unknown_info, told.reason_for_call, told.task_instructions];
    return {
      id: each.id,
      scenario: parts.filter(Boolean).join('\n'),
      actions: each.evaluation_criteria?.actions ?? [],
      freshShop: () => merged(JSON.parse(shop), each.initial_state?.initialization_data?.agent_data ?? {}) as Shop,
    };
  });
  const policy = join(folder, 'policy.md');
  return { policy: existsSync(policy) ? readText(policy) : undefined, cases };
}
