import { parentPort } from 'node:worker_threads';
import { Machine } from './machine.ts';
import type { FromThread, ToThread } from './protocol.ts';

function post(message: FromThread): void {
  parentPort?.postMessage(message);
}

let machine: Machine | undefined;

parentPort?.on('message', async (message: ToThread) => {
  if (message.kind === 'start') {
    machine = await Machine.create(message.script, message.engine, (text) => post({ kind: 'log', text }));
  }
  if (machine === undefined) throw new Error('An answer arrived for a script that is not running.');
  const slice = message.kind === 'start' ? machine.start() : machine.deliver(message.answers);
  if (slice.ending !== undefined) machine = undefined;
  post({ kind: 'slice', slice });
});

post({ kind: 'ready' });
