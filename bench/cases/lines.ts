import { startBare } from '../harness/bare.ts';
import type { Bench } from '../harness/bench.ts';
import { inTurn } from '../harness/in-turn.ts';
import { type Report, ratio, target } from '../harness/report.ts';
import { IN_FLIGHT, payer, paymentsConfig } from '../payments/desk.ts';
import { actOnSignal, payOnApproval } from '../payments/signed.ts';

export default async function lines(bench: Bench): Promise<Report> {
  // The model is asked again once every outcome is stored, and that ends Countersign's time.
  let askedAt = Number.NaN;
  const model = await bench.model((conversation) => {
    askedAt = Date.now();
    return payer(conversation);
  });
  let calls = 0;
  const stack = await bench.stack(
    paymentsConfig(() => calls++),
    model,
  );
  const bare = await startBare(bench, { act: async (id) => ({ receipt: `Paid ${id}` }) });

  async function pay(count: number): Promise<number> {
    calls = 0;
    const decidedAt = await payOnApproval(stack, count);
    if (calls !== count) throw new Error(`${count} lines made ${calls} calls.`);
    return askedAt - decidedAt;
  }

  const act = async (): Promise<number> => {
    const signalledAt = await actOnSignal(bare, 300);
    return Date.now() - signalledAt;
  };

  const [few, theirs] = await inTurn(
    [
      ['Countersign, 300 lines', () => pay(300)],
      ['Bare Temporal, 300 activities', act],
    ],
    { rounds: 7, warmUps: 1 },
  );
  // Apart, since there is time for fewer rounds of these.
  const [again, many] = await inTurn(
    [
      ['Countersign, 300 lines, in turn with 3,000', () => pay(300)],
      ['Countersign, 3,000 lines', () => pay(3000)],
    ],
    { rounds: 3, warmUps: 0 },
  );
  return {
    title: `Approved lines, ${IN_FLIGHT} in flight`,
    figures: [few, theirs, again, many],
    targets: [
      target(ratio('300 lines against 300 bare activities', few, theirs), 'at most', 1.5),
      target(ratio('3,000 lines against 300', many, again), 'at most', 12),
    ],
  };
}
