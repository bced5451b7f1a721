import { createRequire } from 'node:module';
import { json } from 'node:stream/consumers';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { messageOf } from '../core/errors.ts';

// Replays the histories on stdin, and prints the first problem as JSON, or null.

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { filter: 'off' } } });
const workflowBundle = { codePath: createRequire(import.meta.url).resolve('#built/workflow-bundle.js') };
const histories = (await json(process.stdin)) as { workflowId: string; history: unknown }[];

let problem: string | null = null;
for await (const { error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
  if (error !== undefined) problem ??= messageOf(error);
}
process.stdout.write(JSON.stringify(problem));
