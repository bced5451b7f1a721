import { setTimeout as sleep } from 'node:timers/promises';
import type { TestStack } from 'countersign/testing';
import type { Bare } from '../harness/bare.ts';
import { approve, checkPaid, IN_FLIGHT, startPaying } from './desk.ts';

// Each side is left waiting and idle, and is then let go. Both return when that was, once their work has ended.

const REST_MS = 100;

export async function payOnApproval({ client, nextMail }: TestStack, lines: number): Promise<number> {
  const runId = await startPaying(client, lines);
  await nextMail();
  const { items } = await client.approvals.list({ runId });
  await sleep(REST_MS);
  const decidedAt = await approve(client, String(items[0]?.id));
  await checkPaid(client, runId, lines);
  // The receipt, so that sending it does not fall in the other side's time.
  await nextMail(({ link }) => link === undefined);
  return decidedAt;
}

export async function actOnSignal(bare: Bare, count: number): Promise<number> {
  const handle = await bare.start('signalThenActivities', count, IN_FLIGHT);
  await sleep(2 * REST_MS);
  const signalledAt = Date.now();
  await handle.signal('go');
  if ((await handle.result()) !== count) throw new Error('Not all activities ran.');
  return signalledAt;
}
