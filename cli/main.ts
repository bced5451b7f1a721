#!/usr/bin/env node
import { Console } from 'node:console';
import module from 'node:module';
import { fileURLToPath } from 'node:url';
import { CommanderError } from 'commander';
import { isCountersignError, messageOf } from '../core/errors.ts';
import { note, printJson } from './output.ts';
import { createProgram } from './program.ts';

function report(error: unknown, json: boolean): number {
  if (error instanceof CommanderError) {
    // Commander has printed the message, or the help, itself.
    if (json && error.exitCode !== 0) printJson({ error: { code: 'invalid', message: error.message } });
    return error.exitCode === 0 ? 0 : 2;
  }
  const code = isCountersignError(error) ? error.code : 'unexpected';
  note(code === 'unexpected' && error instanceof Error ? String(error.stack) : messageOf(error));
  if (json) printJson({ error: { code, message: messageOf(error) } });
  return code === 'config' || code === 'invalid' ? 2 : 1;
}

// From Node 22 on, modules are compiled once and not at every start. The cache is code, so it is kept with the
// package and not in a temporary directory that other users can write to. Where that is read-only, there is none.
const { enableCompileCache } = module as { enableCompileCache?(directory: string): unknown };
enableCompileCache?.(fileURLToPath(new URL('../.compiled', import.meta.url)));

const json = process.argv.includes('--json');
// What a config or a tool logs must not get into the JSON.
if (json) globalThis.console = new Console(process.stderr);
// `countersign runs list | head` is no fault, and a worker outlives its reader.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = report(error, json);
}

// A config may have opened connections that would keep the process alive.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
