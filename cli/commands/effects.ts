import { type Command, Option } from 'commander';
import { EFFECT_STATUSES } from '../../core/records.ts';
import { paged, run, status } from './parts.ts';

export function addEffects(program: Command): void {
  const code = () => import('../effects.ts');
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
