import type { Command } from 'commander';
import { RUN_STATUSES } from '../../core/records.ts';
import { paged, run, status } from './parts.ts';

export function addRuns(program: Command): void {
  const code = () => import('../runs.ts');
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
