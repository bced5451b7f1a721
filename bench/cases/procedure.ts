import { startBare } from '../harness/bare.ts';
import type { Bench } from '../harness/bench.ts';
import { inTurn, timed } from '../harness/in-turn.ts';
import { type Report, ratio, target } from '../harness/report.ts';
import { IN_FLIGHT, read, startReader } from '../reads.ts';

const READS = { count: 1000, ms: 0 };

export default async function procedure(bench: Bench): Promise<Report> {
  const reader = await startReader(bench);
  const bare = await startBare(bench, { act: async (id) => read({ id, ms: READS.ms }) });
  const activities = async (): Promise<void> => {
    const made = await (await bare.start('activities', READS.count, IN_FLIGHT)).result();
    if (made !== READS.count) throw new Error(`The bare workflow made ${made} of ${READS.count} calls.`);
  };
  const [ours, theirs] = await inTurn(
    [
      ['Countersign', () => reader.procedureRun(READS)],
      ['One Temporal activity for each call', () => timed(activities)],
    ],
    { rounds: 5, warmUps: 1 },
  );
  return {
    title: 'Whole procedure run, 1,000 reads',
    figures: [ours, theirs],
    targets: [target(ratio('Activities / Countersign', theirs, ours), 'at least', 15)],
  };
}
