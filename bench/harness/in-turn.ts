import { setTimeout as sleep } from 'node:timers/promises';
import { type Figure, median } from './report.ts';

/** `measure` does the work once, throws if it was not all done, and returns its milliseconds. */
export type Side = readonly [label: string, measure: () => Promise<number>];

export interface Rounds {
  rounds: number;
  /** Rounds before those, which are not counted. */
  warmUps: number;
}

/** Lets what one side left behind, such as the end of its workflow, finish outside the next side's time. */
const SETTLE_MS = 100;

/** Measures every side once in each round, so that a slow spell of the machine falls on all of them. */
export async function inTurn<const Sides extends readonly Side[]>(
  sides: Sides,
  { rounds, warmUps }: Rounds,
): Promise<{ [Index in keyof Sides]: Figure }> {
  const measured = sides.map(([label, measure]) => ({ label, measure, samples: [] as number[] }));
  for (let round = -warmUps; round < rounds; round++) {
    for (const { measure, samples } of measured) {
      await sleep(SETTLE_MS);
      const ms = await measure();
      if (round >= 0) samples.push(ms);
    }
  }
  return measured.map(({ label, samples }) => median(label, samples)) as { [Index in keyof Sides]: Figure };
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}
