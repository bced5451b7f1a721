import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkAgent } from '../core/agent.ts';
import { REWRITES } from '../examples/restock/rewrites.ts';
import { recognise } from '../promotion/recognise.ts';
import { claimScript, newScript } from '../store/calls.ts';
import { countingCandidates } from '../store/candidates.ts';
import { openStore } from '../store/open.ts';
import { insertRun, newRun } from '../store/runs.ts';
import type { Db } from '../store/tables.ts';

const SIZES = [100, 10_000];
const ROUNDS = 101;
const FORMAT = 1;

const agent = checkAgent({ name: 'bench', instructions: '', tools: [] }, console.error);

/** Stores a completed run with this script, and times its recognition. */
async function see(db: Db, id: string, code: string): Promise<number> {
  if (agent === undefined) throw new Error('The agent is not valid.');
  const run = newRun({ id, agent: agent.name, task: '""', status: 'completed' });
  const script = { name: 'job', code: JSON.stringify(code), input: '{}', format: FORMAT, result: 'null', ended_at: 1 };
  await db.transaction().execute(async (trx) => {
    await insertRun(trx, run);
    await claimScript(trx, newScript({ runId: id, turn: 1, position: 1 }, script));
  });
  const started = performance.now();
  await recognise(db, run, agent, FORMAT);
  return performance.now() - started;
}

const directory = mkdtempSync(join(tmpdir(), 'countersign-bench-'));
const stores = await Promise.all(
  SIZES.map(async (size) => ({ size, times: [] as number[], ...(await openStore(join(directory, `${size}.db`))) })),
);
try {
  for (const { size, db } of stores) {
    for (let n = 0; n < size; n++) await see(db, `old-${n}`, `return (await tools.read({})).field${n}`);
    if ((await countingCandidates(db, { limit: size + 1 })).length !== size)
      throw new Error('The scripts were not all told apart.');
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { db, times } of stores)
      times.push(await see(db, `new-${round}`, REWRITES[round % REWRITES.length]?.(round) ?? ''));
  }
  for (const { db, size, times } of stores) {
    if ((await countingCandidates(db, { limit: 1 }))[0]?.runs !== ROUNDS)
      throw new Error('The script was not recognised each time.');
    console.log(
      `Recognition among ${size} stored scripts: ${times.sort((a, b) => a - b)[ROUNDS >> 1]?.toFixed(2)} ms, the median of ${ROUNDS}`,
    );
  }
} finally {
  await Promise.all(stores.map(({ close }) => close()));
  rmSync(directory, { recursive: true });
}
