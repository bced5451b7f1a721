import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { Bench } from '../harness/bench.ts';
import { inTurn } from '../harness/in-turn.ts';
import { type Report, ratio, target } from '../harness/report.ts';
import { startReader } from '../reads.ts';

export default async function reads100k(bench: Bench): Promise<Report> {
  const reader = await startReader(bench);
  const tenThousand = (): Promise<number> => reader.scriptStep({ count: 10_000, ms: 0 });
  await tenThousand();

  const delays = monitorEventLoopDelay({ resolution: 5 });
  delays.enable();
  const [small, large] = await inTurn(
    [
      ['10,000 reads', tenThousand],
      ['100,000 reads', () => reader.scriptStep({ count: 100_000, ms: 0 })],
    ],
    { rounds: 3, warmUps: 0 },
  );
  delays.disable();

  // This process also holds the web server, the stand-in and the harness, so a worker alone takes less.
  const peak = (process.resourceUsage().maxRSS * 1024) / 1e6;
  return {
    title: 'Script step, 100,000 instant reads',
    figures: [small, large],
    targets: [
      target(ratio('100,000 / 10,000', large, small), 'at most', 12),
      target({ label: "Peak resident memory of the worker's process", value: peak, unit: 'MB' }, 'under', 600),
      target({ label: 'Longest stall of its event loop', value: delays.max / 1e6, unit: 'ms' }, 'under', 100),
    ],
  };
}
