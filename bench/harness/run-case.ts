import { writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { Bench, type Case } from './bench.ts';

// Each case has a process to itself, so none inherits another's heap, compiled code or open workflows.

const [casePath = '', reportPath = ''] = process.argv.slice(2);
const filter = makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' });
Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [], telemetryOptions: { logging: { filter } } });

const bench = new Bench();
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => bench.cleanup.run().finally(() => process.exit(1)));
}
try {
  const { default: measure }: { default: Case } = await import(pathToFileURL(casePath).href);
  writeFileSync(reportPath, JSON.stringify(await measure(bench)));
} finally {
  await bench.cleanup.run();
}
