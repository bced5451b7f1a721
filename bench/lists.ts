import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { hashOfSecret, newSecret } from '../approvals/token.ts';
import { localTemporal } from '../client/settings.ts';
import { Temporal } from '../client/temporal.ts';
import { WORKFLOWS } from '../core/steps.ts';
import { openStore } from '../store/open.ts';
import { insertSession } from '../store/sessions.ts';
import { Cleanup } from '../workers/cleanup.ts';
import { freePort } from '../workers/ports.ts';
import { startTemporal } from '../workers/temporal-server.ts';
import { AGENTS, APPROVER, storeRuns } from './stored-runs.ts';

// Times the console's pages over HTTP, from a real `countersign serve`, and fails if a median is over the budget.

const [RUNS, CALLS, ROUNDS, BUDGET_MS] = [100_000, 10_000, 9, 100];
/** As many waiting runs as a page can show have a workflow, since a list asks Temporal about each. */
const ALIVE = 30;
const WARM_UPS = 3;

/** Each with something that it must show. */
const PAGES = {
  '/inbox': 'INV-5 ',
  '/inbox?page=200': 'INV-99906 ',
  '/inbox/decided': 'INV-99995 ',
  '/runs': 'run-99999<',
  '/runs?after=run-500': 'run-499<',
  '/runs?status=failed': 'run-99903<',
  '/runs?status=waiting': 'run-99906<',
  '/runs?status=attention': 'run-99903<',
  '/runs?status=cancelled&agent=refunds&since=30d': 'run-99904<',
  '/runs?procedure=pay_due': 'run-99999<',
  '/runs?search=delivery+note': 'run-99999<',
  '/runs?search=INV-31415': 'run-31415<',
  '/runs?search=nowhere': 'No run matches',
  '/procedures': '30,000',
  '/schedules': 'No schedules',
  '/runs/run-99999': 'All 10,000 calls',
  '/runs/run-99999/calls/t1.1': 'Locked.',
  '/runs/run-99999/calls/t1.1?page=100': 'Call 9999 in full',
};

const CONFIG = `import { z } from ${JSON.stringify(resolve('dist/index.js'))};
const pay = { name: 'pay', description: 'Pays.', input: z.object({}), approval: { approvers: ['${APPROVER}'] }, run() {} };
export default { agents: ${JSON.stringify(AGENTS)}.map((name) => ({ name, instructions: '', tools: [pay] })), operators: ['${APPROVER}'] };`;

/** The time that a process's main thread has run, where Linux tells it. Unlike the clock, it leaves out other work. */
function cpuMs(pid: number | undefined): number {
  const path = `/proc/${pid}/schedstat`;
  return existsSync(path) ? Number.parseInt(readFileSync(path, 'utf8'), 10) / 1e6 : Number.NaN;
}

const cleanup = new Cleanup();
const rows: Record<string, { 'Median (ms)': number; 'Least (ms)': number; 'Mean CPU (ms)': number }> = {};
try {
  const directory = mkdtempSync(join(tmpdir(), 'countersign-'));
  cleanup.add(() => rmSync(directory, { recursive: true, force: true }));
  const server = await startTemporal({ directory, port: await freePort(), uiPort: undefined, log: console.error });
  cleanup.add(() => server.stop());
  const databaseUrl = `sqlite:${join(directory, 'countersign.db')}`;
  const { db, taskQueue, close } = await openStore(databaseUrl);
  cleanup.add(close);
  const temporal = new Temporal(localTemporal(server.address), taskQueue);
  cleanup.add(() => temporal.close());
  const waiting = (await storeRuns(db, RUNS, CALLS)).filter(({ status }) => status === 'waiting');
  for (const { id } of waiting.slice(-ALIVE)) await temporal.start(WORKFLOWS.agent, { runId: id, turn: 1 });
  const session = newSecret();
  await insertSession(db, hashOfSecret(session), APPROVER, Date.now() + 3_600_000);

  writeFileSync(join(directory, 'countersign.config.mjs'), CONFIG);
  const url = `http://127.0.0.1:${await freePort()}`;
  const env = {
    ...{ COUNTERSIGN_DATABASE_URL: databaseUrl, COUNTERSIGN_PUBLIC_URL: url, COUNTERSIGN_SECRET: newSecret() },
    TEMPORAL_ADDRESS: server.address,
  };
  const command = [resolve('dist/cli/main.js'), 'serve', '--json', '--port', new URL(url).port];
  const serve = spawn(process.execPath, command, { cwd: directory, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(serve, 'close');
  cleanup.add(async () => void (serve.kill() && (await ended)));
  await Promise.race([once(serve.stdout, 'data'), ended]);

  for (const [path, expected] of Object.entries(PAGES)) {
    const get = async (): Promise<string> =>
      (await fetch(url + path, { headers: { Cookie: `${taskQueue}=${session}` } })).text();
    for (let round = 0; round < WARM_UPS; round++) await get();
    const times: number[] = [];
    const used = cpuMs(serve.pid);
    for (let round = 0; round < ROUNDS; round++) {
      const started = performance.now();
      const text = await get();
      times.push(Math.round(performance.now() - started));
      if (!text.includes(expected)) throw new Error(`${path} does not show "${expected}".`);
    }
    times.sort((a, b) => a - b);
    rows[path] = {
      'Median (ms)': Number(times[Math.floor(ROUNDS / 2)]),
      'Least (ms)': Number(times[0]),
      'Mean CPU (ms)': Math.round((cpuMs(serve.pid) - used) / ROUNDS),
    };
  }
} finally {
  await cleanup.run();
}
const machine = `${cpus().length} cores (${cpus()[0]?.model}) at a load of ${loadavg()[0]?.toFixed(1)}`;
console.log(`${ROUNDS} requests each, with ${RUNS} runs in SQLite, on Node ${process.versions.node} and ${machine}`);
console.table(rows);
if (Object.values(rows).some((row) => row['Median (ms)'] >= BUDGET_MS)) process.exitCode = 1;
