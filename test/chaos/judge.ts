import { linesOf, MEDDLING, MISHAPS, SET_PIECES, TOOLS } from './plan.ts';

// Each check yields what is wrong. It is given the plan, what people were told, the bank's books and Countersign's.

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

/** Equal lines have one name, and are told apart by counting. */
const nameOf = ({ runId, tool, ref, cents }) => `${tool} of ${cents} for ${ref} in ${runId}`;
const nameOfEffect = (effect) => nameOf({ ...effect, ...effect.input });
const approvedIn = (jobs) =>
  groupBy(
    jobs.flatMap(linesOf).filter(({ approved }) => approved),
    nameOf,
  );

const ALWAYS = {
  *paid_twice({ jobs, commits }) {
    const approved = approvedIn(jobs);
    for (const [name, paid] of groupBy(commits, nameOf)) {
      const most = Math.min(approved.get(name)?.length ?? 1, new Set(paid.map(({ key }) => key)).size);
      if (paid.length > most) yield `${name} was paid ${paid.length} times.`;
    }
  },

  *paid_unapproved({ jobs, commits }) {
    const approved = approvedIn(jobs);
    for (const commit of commits) {
      if (!approved.has(nameOf(commit))) yield `${nameOf(commit)} was paid, and nobody approved it.`;
      else if (!commit.approved) yield `${nameOf(commit)} was paid before it was approved.`;
    }
  },

  *decision_lost({ acknowledged, approvals }) {
    const byRun = groupBy(approvals, ({ runId }) => runId);
    for (const { runId, approver, channel, lines: shown } of acknowledged) {
      const covers = ({ lines, decisions }) =>
        shown.every(({ number, ref, approved }) => {
          const line = lines.find((each) => each.number === number && each.input.ref === ref);
          const signed = decisions.some((each) => each.approver === approver && each.approved.includes(number));
          return line && (approved ? signed : line.status === 'rejected');
        });
      if (!byRun.get(runId)?.some(covers))
        yield `${approver}'s answer by ${channel} on ${shown[0].ref} was acknowledged, and is not stored.`;
    }
  },

  *idempotency_key({ requests, effects }) {
    const owners = new Map(effects.map((effect) => [effect.idempotencyKey, nameOfEffect(effect)]));
    if (owners.size < effects.length) yield 'Two lines have one idempotency key.';
    for (const request of requests)
      if (owners.get(request.key) !== nameOf(request))
        yield `${nameOf(request)} was sent with a key that is not its own.`;
  },

  *ledger_disagrees({ commits, effects }) {
    const byKey = groupBy(commits, ({ key }) => key);
    for (const effect of effects) {
      const receipts = byKey.get(effect.idempotencyKey)?.map(({ receipt }) => receipt) ?? [];
      const wrong =
        effect.status === 'done'
          ? !receipts.includes(effect.output?.receipt)
          : effect.status === 'failed' && receipts.length > 0;
      if (wrong) yield `${nameOfEffect(effect)} is ${effect.status}, and the bank has the receipts [${receipts}].`;
    }
  },

  *audit({ audit }) {
    if (!audit.ok) yield audit.problem;
  },
};

const AT_REST = {
  *run_astray({ jobs, runs, effects, alerted }) {
    const unknown = groupBy(
      effects.filter(({ status }) => status === 'unknown'),
      ({ runId }) => runId,
    );
    for (const { id } of jobs) {
      const run = runs.find((each) => each.id === id);
      const held = unknown.get(id) ?? [];
      const named = held.length > 0 && held.every((effect) => effect.error && alerted.includes(effect.id));
      const sound =
        run?.status === 'completed' ? held.length === 0 : run?.reason === 'unknown_effect' && run.nextStep && named;
      if (!sound) yield `${id} is ${run?.status} (${run?.reason}), with ${held.length} unknown effects: ${run?.error}`;
    }
  },

  /** A tool that can be repeated or reconciled needs no person. A plain one does, unless its answer does come. */
  *set_piece({ hits, effects }) {
    for (const { name, tool, ref } of hits) {
      const { status } = effects.find(({ input }) => input.ref === ref) ?? {};
      // A later fault can strike a plain line whose signal was late, as it can any other.
      const plain = { late_answer: ['done'], kill_after_commit: ['unknown'], kill_before_signal: ['done', 'unknown'] };
      if (!(tool === 'pay_plain' ? plain[name] : ['done']).includes(status))
        yield `After ${name}, ${tool} is ${status ?? 'not begun'}.`;
    }
  },
};

const FAULTS = [
  ...['kill_worker', 'kill_serve', 'kill_temporal', 'restart_database', 'drop_smtp', 'pause'],
  ...['model_429', 'model_529', 'repeated_decision', ...MEDDLING],
  ...SET_PIECES.flatMap((piece) => TOOLS.map((tool) => `${piece} ${tool}`)),
];

const AT_THE_END = {
  *not_completed({ jobs, runs }) {
    for (const { id } of jobs) {
      const run = runs.find((each) => each.id === id);
      if (run?.status !== 'completed') yield `${id} is ${run?.status} (${run?.reason}): ${run?.error}`;
    }
  },

  *not_paid({ jobs, commits, effects }) {
    const [paid, done] = [
      groupBy(commits, nameOf),
      groupBy(
        effects.filter(({ status }) => status === 'done'),
        nameOfEffect,
      ),
    ];
    for (const [name, { length }] of approvedIn(jobs)) {
      const [atBank, inLedger] = [paid, done].map((groups) => groups.get(name)?.length ?? 0);
      if (Math.min(atBank, inLedger) < length) yield `${name}: ${length} approved, ${atBank} paid, ${inLedger} done.`;
    }
  },

  /** A pass means nothing if a fault never struck. */
  *not_exercised({ counts, requests, approvals }) {
    const channels = approvals.flatMap(({ decisions }) => decisions.map(({ channel }) => channel));
    const happened = new Set([...Object.keys(counts), ...requests.map(({ mishap }) => mishap), ...channels]);
    for (const what of [...FAULTS, ...MISHAPS, 'link', 'reply', 'client']) if (!happened.has(what)) yield `No ${what}.`;
  },
};

/** `stage` is 'rest', before the operator has done anything, or 'end'. */
export function judge(stage, evidence) {
  const checks = Object.entries({ ...ALWAYS, ...(stage === 'rest' ? AT_REST : AT_THE_END) });
  return checks.flatMap(([check, find]) => [...find(evidence)].map((text) => ({ check, text })));
}
