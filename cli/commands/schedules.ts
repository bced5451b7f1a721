import { type Command, Option } from 'commander';
import { acting, paged, run } from './parts.ts';

export function addSchedules(program: Command): void {
  const code = () => import('../schedules.ts');
  const schedules = program.command('schedules').description('start procedures or agents at set times');
  const command = (usage: string, description: string): Command => schedules.command(usage).description(description);
  command('create <name>', 'create a schedule')
    .requiredOption('--cron <expression>', 'such as "0 6 * * MON-FRI"')
    .option('--time-zone <name>', 'such as Europe/Berlin (default: UTC)')
    .option('--procedure <name>', 'NAME@VERSION, or NAME for the version that is active now')
    .option('--input <json>', "the procedure's parameters")
    .option('--agent <name>', 'in place of a procedure')
    .option('--task <text>', "the agent's task")
    .addOption(
      new Option('--overlap <policy>', 'while the last run has not ended (default: skip)').choices(['skip', 'allow']),
    )
    .option('--as <email>', 'who asks for its runs; they cannot approve them')
    .action(run(code, 'create'));
  paged(command('list', 'list schedules, newest first')).action(run(code, 'list'));
  acting(command('pause <name>', 'start no runs for now')).action(run(code, 'pause'));
  acting(command('resume <name>', 'start runs again')).action(run(code, 'resume'));
  acting(command('delete <name>', 'delete a schedule; its runs go on')).action(run(code, 'remove'));
}
