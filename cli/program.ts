import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { APPROVAL_STATUSES, EFFECT_STATUSES, RUN_STATUSES } from '../core/records.ts';

const DEFAULT_PORT = 8780;

function whole(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function lineNumbers(text: string, earlier: number[] = []): number[] {
  return [...earlier, ...text.split(',').map((part) => whole(1, 1_000_000)(part.trim()))];
}

function assignment(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Give it as field=value.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

/** Loads a command's code only when it runs, and calls it with its arguments and then all its flags. */
function run<Module, Name extends keyof Module>(
  load: () => Promise<Module>,
  name: Name,
): (this: Command) => Promise<void> {
  return async function () {
    const action = (await load())[name] as (...args: unknown[]) => Promise<void>;
    await action(...this.processedArgs, this.optsWithGlobals());
  };
}

function paged(command: Command, defaultLimit = '50'): Command {
  return command
    .option('--limit <n>', `how many to show (default: ${defaultLimit})`, whole(1, 1000))
    .option('--after <id>', 'go on after this one');
}

function status(choices: readonly string[], description = 'only those with this status'): Option {
  return new Option('--status <status>', description).choices(choices);
}

function addProcesses(program: Command): void {
  const processes = () => import('./processes.ts');
  program
    .command('init')
    .description('write a working project into this folder')
    .action(run(() => import('./init.ts'), 'init'));
  program
    .command('dev')
    .description('start Temporal, a worker, the web server and a mailbox, all on this machine')
    .option('--port <n>', 'of the web server; 0 picks free ports for everything', whole(0, 65_535), DEFAULT_PORT)
    .option('--stand-in <file>', "answer with the model script that this file exports, in place of Anthropic's API")
    .action(run(processes, 'dev'));
  program.command('worker').description('run agents, scripts and effects').action(run(processes, 'worker'));
  program
    .command('serve')
    .description('serve the approval pages, and read replies')
    .option('--port <n>', 'to listen on', whole(0, 65_535), DEFAULT_PORT)
    .option('--host <address>', 'to listen on', '127.0.0.1')
    .option('--smtp-port <n>', 'also take replies by SMTP, on this port', whole(0, 65_535))
    .action(run(processes, 'serve'));
  program
    .command('doctor')
    .description('check the config and everything that a run needs')
    .action(run(() => import('./doctor.ts'), 'doctor'));
}

function addRuns(program: Command): void {
  const code = () => import('./runs.ts');
  program
    .command('run <agent> <task>')
    .description('start a run and follow it to its end')
    .option('--detach', 'start it and return')
    .option('--id <id>', 'the same id with the same request starts only one run')
    .option('--as <email>', 'who asks for the run; they cannot approve it')
    .action(run(code, 'start'));

  const runs = program.command('runs').description('look at runs, or cancel one');
  paged(runs.command('list').description('list runs, newest first'))
    .addOption(status(RUN_STATUSES))
    .option('--agent <name>', 'only those of this agent')
    .action(run(code, 'list'));
  runs.command('show <id>').description('show a run and its story').action(run(code, 'showRun'));
  paged(runs.command('trace <id>').description('list every use of a tool in a run'), 'all').action(run(code, 'trace'));
  runs
    .command('cancel <id>')
    .description('cancel a run, and void its lines that have not begun')
    .action(run(code, 'cancel'));
}

function addApprovals(program: Command): void {
  const code = () => import('./approvals.ts');
  const approvals = program.command('approvals').description('look at approvals, or decide one');
  paged(approvals.command('list').description('list the pending approvals, newest first'))
    .addOption(status([...APPROVAL_STATUSES, 'all'], 'those with this status instead'))
    .option('--run <id>', 'only those of this run')
    .action(run(code, 'list'));
  approvals.command('show <id>').description('show an approval and its lines').action(run(code, 'showApproval'));

  const answer = (verb: 'approve' | 'reject'): Command =>
    approvals
      .command(`${verb} <id>`)
      .description(`${verb} the lines that wait for an approver`)
      .requiredOption('--as <email>', 'the approver')
      .option('--reason <text>', 'kept with the decision; the model is told the reason for a rejection')
      .option('--if-version <n>', 'only if no line has changed since `approvals show` gave this version', whole(1, 1e9))
      .action(run(code, verb));
  answer('approve').option('--except <numbers>', 'reject these lines instead, as in 3,7', lineNumbers);
  answer('reject');
  approvals
    .command('edit <id>')
    .description('change the editable arguments of a line; its signatures lapse')
    .requiredOption('--as <email>', 'the approver')
    .requiredOption('--line <n>', 'its number', whole(1, 1_000_000))
    .requiredOption('--set <field=value>', 'can be given several times', assignment)
    .action(run(code, 'edit'));
}

function addEffects(program: Command): void {
  const code = () => import('./effects.ts');
  const effects = program.command('effects').description('look at the ledger, or settle an unknown outcome');
  paged(effects.command('list').description('list effects, newest first'))
    .addOption(status(EFFECT_STATUSES))
    .option('--run <id>', 'only those of this run')
    .action(run(code, 'list'));
  effects
    .command('resolve <id>')
    .description('say what became of an effect whose outcome is unknown')
    .requiredOption('--as <email>', 'who found out')
    .addOption(new Option('--happened', 'it happened').conflicts('didNotHappen'))
    .option('--did-not-happen', 'it did not happen')
    .option('--output <json>', 'with --happened: the result that the model is given')
    .action(run(code, 'resolve'));
}

function addAudit(program: Command): void {
  const code = () => import('./audit.ts');
  const audit = program.command('audit').description('export or verify the audit trail');
  audit
    .command('export')
    .description('write the trail to stdout, oldest first')
    .addOption(
      new Option('--format <format>', 'JSON Lines or CSV').choices(['jsonl', 'csv']).default('jsonl').conflicts('json'),
    )
    .option('--run <id>', 'only this run')
    .option('--from <date>', 'from this day on, in UTC, as in 2027-01-01')
    .option('--to <date>', 'up to and including this day')
    .action(run(code, 'exportTrail'));
  audit
    .command('verify')
    .description('find a changed, removed or reordered entry')
    .option('--expect <seal>', 'the seal from an earlier check, which must still be there')
    .action(run(code, 'verify'));
}

export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)('countersign/package.json');
  const program = new Command('countersign')
    .description(description)
    .version(version)
    .option('--config <file>', 'the config (default: countersign.config.ts in this folder)')
    .option('--json', 'print JSON alone on stdout')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
  for (const add of [addProcesses, addRuns, addApprovals, addEffects, addAudit]) add(program);
  return program;
}
