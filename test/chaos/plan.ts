import { createHash } from 'node:crypto';

export const TOOLS = ['pay_idempotent', 'pay_reconciling', 'pay_plain'];
const [AP, CFO] = ['ap@example.com', 'cfo@example.com'];
export const OPS = 'ops@example.com';
export const MISHAPS = ['unavailable', 'hangs_up', 'lands_late'];
export const MEDDLING = ['reset_waiting', 'reset_paying', 'reset_ended', 'terminate_waiting', 'terminate_paying'];
export const OUTAGES = ['worker', 'serve', 'temporal', 'database', 'smtp', 'pause'];
export const SET_PIECES = ['late_answer', 'kill_after_commit', 'kill_before_signal'];

/** Enough to deal every card of every deck. */
export const FEWEST_RUNS = 12;
/** From here on, the config asks for two signatures. */
const LARGE_CENTS = 500_000;

function dice(seed) {
  let thrown = 0;
  const next = () => createHash('sha256').update(`${seed} ${thrown++}`).digest().readUInt32BE() / 2 ** 32;
  const int = (least, most) => least + Math.floor(next() * (most - least + 1));
  return {
    int,
    chance: (odds) => next() < odds,
    pick: (list) => list[int(0, list.length - 1)],
    /** Deals every card before any comes again, so that a short run has them all. */
    deck(cards) {
      const left = [];
      return () => {
        if (left.length === 0) left.push(...cards);
        return left.splice(int(0, left.length - 1), 1)[0];
      };
    },
  };
}

function planJobs({ int, chance, pick, deck }, count) {
  const kind = deck(['calls', 'script', 'procedure']);
  const meddling = deck([...MEDDLING, ...Array(5).fill(undefined)]);
  const verdict = deck(['reject', 'strike', 'strike', 'approve', 'approve']);
  const channel = deck(['link', 'link', 'reply', 'client']);
  const mishap = deck([...MISHAPS, undefined, undefined]);
  const modelFault = deck([[429], [529], [529, 429], [], []]);
  const twins = deck([true, false, false]);
  const twoSign = deck([true, false, false, false]);
  let terminations = 0;

  function planBatch(job, number) {
    const id = `${job.id}.${number}`;
    // A run that is meddled with has to get as far as paying.
    const answer = job.meddling ? pick(['approve', 'approve', 'strike']) : verdict();
    const terminated = job.meddling?.startsWith('terminate');
    const signers = answer !== 'reject' && !terminated && twoSign() ? [AP, CFO] : [AP];
    const lines = Array.from({ length: count > 50 && chance(0.03) ? int(20, 40) : int(4, 8) }, (_, index) => ({
      ref: `inv-${id}.${index + 1}`,
      tool: pick(TOOLS),
      cents: int(1, 99_999) + (signers.length - 1) * LARGE_CENTS,
      abortable: chance(0.5),
      approved: answer !== 'reject',
    }));
    if (answer === 'strike') lines[int(2, lines.length - 1)].approved = false;
    // The first such run is held by its first line, so that it cannot complete before it is terminated.
    const held = job.meddling === 'terminate_paying' &&
      ++terminations === 1 && { tool: 'pay_plain', mishap: 'lands_late' };
    if (answer !== 'reject') Object.assign(lines[0], held || { mishap: mishap() }, { abortable: true });
    if (answer !== 'reject' && twins()) lines.push({ ...lines[1] });
    // Only a link is sure to say whether its answer counted when the run is terminated under it.
    const answers = signers.map((as) => ({ as, channel: terminated ? 'link' : channel(), delayMs: int(0, 600) }));
    return { id, lines, answers, modelFaults: job.kind === 'procedure' ? [] : [...modelFault()] };
  }

  return Array.from({ length: count }, (_, index) => {
    const job = { id: `run${index + 1}`, kind: kind(), meddling: meddling(), resetAt: int(0, 1000) };
    const batches = job.kind !== 'procedure' && chance(0.2) ? [1, 2] : [1];
    return { ...job, batches: batches.map((number) => planBatch(job, number)) };
  });
}

/** A run with one line for each tool, all of which meet the same fate. */
export function setPieceJob(id, mishap) {
  const lines = TOOLS.map((tool, index) => ({
    ref: `inv-${id}.1.${index + 1}`,
    tool,
    cents: 100,
    abortable: false,
    approved: true,
    mishap,
  }));
  const answers = [{ as: AP, channel: 'link', delayMs: 0 }];
  return { id, kind: 'calls', batches: [{ id: `${id}.1`, lines, answers, modelFaults: [] }] };
}

/** All that the seed decides: the runs, in waves, and what befalls each wave. */
export function makePlan(seed, runs) {
  const die = dice(seed);
  const jobs = planJobs(die, runs);
  const count = Math.max(OUTAGES.length, Math.ceil(runs / 4));
  const first = die.deck(OUTAGES);
  const later = die.deck([...OUTAGES, 'worker', 'both_workers', 'everything']);
  return Array.from({ length: count }, (_, index) => ({
    jobs: jobs.filter((_, at) => Math.floor((at * count) / runs) === index),
    setPieces: index % 10 === 0,
    outage: index < OUTAGES.length ? first() : later(),
    moment: die.pick(['started', 'deciding', 'paying', 'paying']),
    delayMs: die.int(0, 60),
    downMs: die.int(0, 2000),
    victim: die.int(0, 1),
  }));
}

export const linesOf = (job) => job.batches.flatMap(({ lines }) => lines.map((line) => ({ ...line, runId: job.id })));
