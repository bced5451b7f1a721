import { join } from 'node:path';
import { checkAgent } from '../../core/agent.ts';
import { REWRITES } from '../../examples/restock/rewrites.ts';
import { recognise } from '../../promotion/recognise.ts';
import { claimScript, newScript } from '../../store/calls.ts';
import { countingCandidates } from '../../store/candidates.ts';
import { openStore } from '../../store/open.ts';
import { insertRun, newRun } from '../../store/runs.ts';
import type { Db } from '../../store/tables.ts';
import type { Bench } from '../harness/bench.ts';
import { median, type Report } from '../harness/report.ts';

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

export default async function recognition(bench: Bench): Promise<Report> {
  const stores: { size: number; db: Db; times: number[] }[] = [];
  for (const size of SIZES) {
    const { db, close } = await openStore(join(bench.directory(), 'countersign.db'));
    bench.cleanup.add(close);
    for (let n = 0; n < size; n++) await see(db, `old-${n}`, `return (await tools.read({})).field${n}`);
    if ((await countingCandidates(db, { limit: size + 1 })).length !== size)
      throw new Error('The scripts were not all told apart.');
    stores.push({ size, db, times: [] });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { db, times } of stores)
      times.push(await see(db, `new-${round}`, REWRITES[round % REWRITES.length]?.(round) ?? ''));
  }
  for (const { db } of stores) {
    if ((await countingCandidates(db, { limit: 1 }))[0]?.runs !== ROUNDS)
      throw new Error('The script was not recognised each time.');
  }
  return {
    title: "Recognising a completed run's script",
    figures: stores.map(({ size, times }) => median(`Among ${size.toLocaleString('en-US')} stored scripts`, times)),
    targets: [],
  };
}
