import type Anthropic from '@anthropic-ai/sdk';
import type { Mailer } from '../approvals/mailer.ts';
import type { Agent } from '../core/agent.ts';
import type { CheckedConfig } from '../core/config.ts';
import { CountersignError } from '../core/errors.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Db, RunRow } from '../store/tables.ts';
import type { ToolRunner } from './tool-runner.ts';

/** What a worker gives its activities. */
export interface Services {
  db: Db;
  config: CheckedConfig;
  anthropic: Anthropic;
  sandbox: Sandbox;
  tools: ToolRunner;
  mailer: Mailer;
  publicUrl: string;
  secret: string;
  log(message: string): void;
}

export interface Context extends Services {
  /** Aborted when the run is cancelled, the worker shuts down, or Temporal gave this attempt up. */
  signal: AbortSignal;
  attempt: number;
}

/** The step is retried, not failed: during a deployment another worker, or a later one, has the agent. */
export function agentOf({ config }: Services, run: RunRow): Agent {
  const agent = config.agents.get(run.agent);
  if (agent !== undefined) return agent;
  throw new CountersignError('config', `This worker's config has no agent "${run.agent}". Restart it with the agent.`);
}
