import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import type { History } from './temporal.ts';

/**
 * Says why today's workflow code could not go on from one of these histories. No activity runs. It takes a process
 * of its own, since Temporal's replay leaves hooks behind that slow every promise and rewrite every stack trace.
 */
export async function replayHistories(workflowId: string, histories: History[]): Promise<string | null> {
  const entry = createRequire(import.meta.url).resolve('#built/client/histories-main.js');
  const replaying = promisify(execFile)(process.execPath, [entry]);
  const input = histories.map((history) => ({ workflowId, history: JSON.parse(historyToJSON(history)) }));
  // If it dies before it has read them, its exit says why.
  replaying.child.stdin?.on('error', () => {}).end(JSON.stringify(input));
  return JSON.parse((await replaying).stdout);
}
