import { z } from 'zod';
import { type Agent, type AgentDefinition, checkAgent, labelOf } from './agent.ts';
import { CountersignError } from './errors.ts';
import { address } from './policy.ts';
import { parse } from './schema.ts';

export interface Config {
  agents: readonly AgentDefinition[];
  mail?: {
    /** The sender's address. Default `countersign@` and the host of the public URL. */
    from?: string;
  };
  /** How many scripts one worker runs at a time, each on a thread of its own. Default 16. */
  sandboxThreads?: number;
}

const configSchema = z.strictObject(
  {
    agents: z.array(z.unknown()).min(1, 'is empty. Add one with defineAgent({ name, instructions, tools })'),
    mail: z.strictObject({ from: address.optional() }).prefault({}),
    sandboxThreads: z.int().min(1).max(256).default(16),
  },
  { error: ({ code }) => (code === 'invalid_type' ? 'expected defineConfig({ agents: [...] })' : undefined) },
);

export interface CheckedConfig extends Omit<z.output<typeof configSchema>, 'agents'> {
  agents: ReadonlyMap<string, Agent>;
}

function refuse(problems: string[]): never {
  throw new CountersignError('config', `The config is not valid:\n${problems.map((line) => `- ${line}.`).join('\n')}`);
}

export function checkConfig(config: unknown): CheckedConfig {
  const parsed = parse(configSchema, config);
  if (!parsed.ok) refuse([parsed.problem]);

  const problems: string[] = [];
  const agents = new Map<string, Agent>();
  for (const [index, definition] of parsed.value.agents.entries()) {
    const report = (problem: string): void => void problems.push(`agent ${labelOf(definition, index)}, ${problem}`);
    const agent = checkAgent(definition, report);
    if (agent === undefined) continue;
    if (agents.has(agent.name)) report('name: two agents have it. Rename or remove one');
    agents.set(agent.name, agent);
  }
  if (problems.length > 0) refuse(problems);
  return { ...parsed.value, agents };
}

/** Checks the whole config, and throws an error that names each mistake and its fix. */
export function defineConfig(config: Config): Config {
  checkConfig(config);
  return config;
}
