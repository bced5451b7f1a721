import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { formatReport, type Report } from './harness/report.ts';

const HERE = dirname(fileURLToPath(import.meta.url));
const JITI = join(dirname(createRequire(import.meta.url).resolve('jiti/package.json')), 'lib/jiti-cli.mjs');

function casesIn(folder: string): Map<string, string> {
  const files = readdirSync(join(HERE, folder)).filter((file) => file.endsWith('.ts'));
  return new Map(files.sort().map((file) => [basename(file, '.ts'), join(HERE, folder, file)]));
}

/** Nothing if it failed. Whatever it prints goes to stderr. */
function runCase(path: string): Report | undefined {
  const directory = mkdtempSync(join(tmpdir(), 'countersign-bench-'));
  try {
    const reportPath = join(directory, 'report.json');
    const command = [JITI, join(HERE, 'harness/run-case.ts'), path, reportPath];
    const { status } = spawnSync(process.execPath, command, { stdio: ['ignore', 2, 2] });
    return status === 0 ? JSON.parse(readFileSync(reportPath, 'utf8')) : undefined;
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const [usual, extras] = [casesIn('cases'), casesIn('extras')];
const all = new Map([...usual, ...extras]);
const choices = `Cases: ${[...usual.keys()].join(', ')}. Only when named: ${[...extras.keys()].join(', ')}.`;
const program = new Command('npm run bench --')
  .description('Measures the built package beside its peers. Exits with 1 if a target is missed or a case fails.')
  .argument('[cases...]', choices)
  .option('--json', 'print JSON, with every sample')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse();
const unknown = program.args.find((name) => !all.has(name));
if (unknown !== undefined) program.error(`There is no case named ${JSON.stringify(unknown)}. ${choices}`);

const { json } = program.opts();
const say = json ? console.error : console.log;
const machine = { node: process.versions.node, cores: availableParallelism(), cpu: cpus()[0]?.model };
say(`Medians, on Node ${machine.node} and ${machine.cores} cores (${machine.cpu})\n`);

const cases: (Report & { name: string; seconds: number })[] = [];
const failed: string[] = [];
for (const name of program.args.length > 0 ? program.args : usual.keys()) {
  const started = Date.now();
  const report = runCase(String(all.get(name)));
  if (report === undefined) failed.push(name);
  else cases.push({ name, ...report, seconds: Math.round((Date.now() - started) / 1000) });
  say(report === undefined ? `The case ${name} failed.\n` : `${formatReport(name, report)}\n`);
}

const targets = cases.flatMap((each) => each.targets);
const met = targets.filter((each) => each.met).length;
const failures = failed.length > 0 ? `. Failed: ${failed.join(', ')}` : '';
say(`${met}/${targets.length} targets met, in ${Math.round(process.uptime())} s${failures}`);
if (json) console.log(JSON.stringify({ machine, cases, failed }));
if (met < targets.length || failed.length > 0) process.exitCode = 1;
