import type { Command } from 'commander';
import { run } from './parts.ts';

export function addArtifacts(program: Command): void {
  program.commands
    .find((command) => command.name() === 'runs')
    ?.command('artifacts <id> [names...]')
    .description('list the files that a run saved, or download them')
    .option('--out <folder>', 'download them into this folder')
    .option('--overwrite', 'replace files that are there already')
    .action(run(() => import('../artifacts.ts'), 'artifacts'));
}
