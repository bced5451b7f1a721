import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineConfig, defineTool, z } from 'countersign';
import { startScriptedModel, startTestStack } from 'countersign/testing';
import pLimit from 'p-limit';

const ROUNDS = 5;
const IN_FLIGHT = 32;
const APPROVER = 'bench@example.com';

const read = async ({ id, ms }: { id: number; ms: number }): Promise<{ id: number }> =>
  ms > 0 ? sleep(ms, { id }) : { id };

const tools = [
  defineTool({
    name: 'read',
    description: 'Reads.',
    effect: 'read',
    input: z.object({ id: z.int(), ms: z.int() }),
    run: read,
  }),
  defineTool({
    name: 'pay',
    description: 'Pays.',
    input: z.object({ id: z.int() }),
    approval: { approvers: [APPROVER] },
    concurrency: IN_FLIGHT,
    run: () => null,
  }),
];

const model = await startScriptedModel([
  ({ task }) => ({ calls: [{ tool: 'run_script', input: { name: 'bench', code: task } }] }),
  'Done.',
]);
const stack = await startTestStack({
  config: defineConfig({ agents: [defineAgent({ name: 'bench', instructions: '', tools })] }),
  model,
});
const { runs, approvals } = stack.client;

/** Runs a script, approving what it proposes. The time is from the first event of one kind to the last of another. */
async function timeRun(code: string, expectedCalls: number, from: string, to: string): Promise<number> {
  const { id } = await runs.start({ agent: 'bench', task: code });
  const times: { kind: string; at: number }[] = [];
  for await (const { kind, at, subject } of runs.events(id, { follow: true })) {
    times.push({ kind, at: Date.parse(at) });
    if (kind === 'mail' && subject !== null) await approvals.decide(subject, { as: APPROVER, decision: 'approve' });
  }
  const { toolCalls } = await runs.get(id);
  if (toolCalls !== expectedCalls) throw new Error(`Run ${id} made ${toolCalls} calls, not ${expectedCalls}.`);
  return Number(times.findLast(({ kind }) => kind === to)?.at) - Number(times.find(({ kind }) => kind === from)?.at);
}

async function median(measure: () => Promise<number>): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) times.push(await measure());
  return Math.round(Number(times.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)]));
}

const rows: Record<string, Record<string, number>> = {};
try {
  for (const [count, ms] of [
    [200, 20],
    [10_000, 0],
    [100_000, 0],
  ] as const) {
    const code = `await mapLimit(Array(${count}).keys(), ${IN_FLIGHT}, async (id) => { await tools.read({ id, ms: ${ms} }) })`;
    rows[`Script step, ${count} reads of ${ms} ms`] = {
      'Countersign (ms)': await median(() => timeRun(code, count, 'script', 'script')),
      'Plain Node (ms)': await median(async () => {
        const started = performance.now();
        await pLimit(IN_FLIGHT).map(Array(count).keys(), (id) => read({ id, ms }));
        return performance.now() - started;
      }),
    };
  }
  for (const count of [1, 300]) {
    const code = `for (let id = 0; id < ${count}; id++) propose.pay({ id })`;
    rows[`Decision to last of ${count} effects`] = {
      'Countersign (ms)': await median(() => timeRun(code, count, 'decision', 'effect')),
    };
  }
} finally {
  await stack.stop();
  await model.stop();
}
console.log(`Medians of ${ROUNDS}, on Node ${process.versions.node} and ${cpus().length} cores (${cpus()[0]?.model})`);
console.table(rows);
