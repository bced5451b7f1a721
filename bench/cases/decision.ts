import { startBare } from '../harness/bare.ts';
import type { Bench } from '../harness/bench.ts';
import { inTurn } from '../harness/in-turn.ts';
import { type Report, ratio, target } from '../harness/report.ts';
import { payer, paymentsConfig } from '../payments/desk.ts';
import { actOnSignal, payOnApproval } from '../payments/signed.ts';

export default async function decision(bench: Bench): Promise<Report> {
  let startedAt = Number.NaN;
  const begin = (): void => {
    startedAt = Date.now();
  };
  const stack = await bench.stack(paymentsConfig(begin), await bench.model(payer));
  const bare = await startBare(bench, { act: async () => begin() });
  const since = (letGoAt: number): number => startedAt - letGoAt;

  const [ours, theirs] = await inTurn(
    [
      ['Countersign: decision stored until the tool is called', () => payOnApproval(stack, 1).then(since)],
      ['Bare Temporal: signal sent until the activity is called', () => actOnSignal(bare, 1).then(since)],
    ],
    { rounds: 15, warmUps: 5 },
  );
  return {
    title: 'From a decision to its effect',
    figures: [ours, theirs],
    targets: [target(ratio('Against bare Temporal', ours, theirs), 'at most', 2)],
  };
}
