import { setImmediate as breathe } from 'node:timers/promises';
import { atGate } from '../approvals/authority.ts';
import type { Gate } from '../approvals/transaction.ts';
import { messageOf } from '../core/errors.ts';
import { listApprovals } from '../store/approvals.ts';

const PAGE = 100;

/** Looks once at each pending approval with this worker's config, so that a successor or a new delegate is asked now. */
export function startSweep(gate: Gate, log: (message: string) => void): { stop(): Promise<void> } {
  let stopped = false;
  // A run's timer has to learn of a delegation that is still to begin.
  const wakeAll = gate.config.delegations.some(({ start }) => start > Date.now());

  async function sweep(): Promise<void> {
    let after: string | undefined;
    do {
      const { items, next } = await listApprovals(gate.db, { status: 'pending', limit: PAGE, after });
      for (const { id } of items) {
        if (stopped) return;
        await atGate(gate, id, async (sitting) => {
          sitting.changed ||= wakeAll;
        });
        await breathe();
      }
      after = next ?? undefined;
    } while (after !== undefined);
  }

  const done = sweep().catch((error: unknown) =>
    log(`The pending approvals could not be checked against the config: ${messageOf(error)}`),
  );
  return {
    stop: () => {
      stopped = true;
      return done;
    },
  };
}
