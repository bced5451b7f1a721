import { z } from 'zod';
import { markDone, markFailed } from '../approvals/ledger.ts';
import { transact } from '../approvals/transaction.ts';
import { catchUp } from '../approvals/transitions.ts';
import { CountersignError } from '../core/errors.ts';
import type { Json } from '../core/json.ts';
import { address } from '../core/policy.ts';
import { EFFECT_STATUSES, type Effect, type EffectStatus, isoTime, type Page } from '../core/records.ts';
import { parseArguments } from '../core/schema.ts';
import { describeEffect, findEffect, listEffects, statusNow } from '../store/effects.ts';
import { enqueue } from '../store/outbox.ts';
import { type Backend, booksOf, type PageOptions, paging } from './backend.ts';
import { deliver } from './relay.ts';

export interface ResolveOptions {
  /** The mail address of the person who found out. */
  as: string;
  happened: boolean;
  /** If it happened: what the model is told that the tool returned. */
  output?: Json;
}

export interface EffectOperations {
  /** Newest first. */
  list(options?: PageOptions & { status?: EffectStatus; runId?: string }): Promise<Page<Effect>>;
  /** Says what became of an effect whose outcome is unknown, and wakes its run. The tool is not called again. */
  resolve(id: string, options: ResolveOptions): Promise<Effect>;
}

const listOptions = z.strictObject({
  ...paging,
  status: z.enum(EFFECT_STATUSES).optional(),
  runId: z.string().optional(),
});

const resolveOptions = z
  .strictObject({ as: address, happened: z.boolean(), output: z.json().optional() })
  .refine(({ happened, output }) => happened || output === undefined, 'an effect that did not happen has no output');

export function effectOperations(backend: Backend): EffectOperations {
  const { db } = backend;
  return {
    list: async (options = {}) => listEffects(db, parseArguments(listOptions, options)),

    async resolve(id, options) {
      const { as, happened, output } = parseArguments(resolveOptions, options);
      const { runId } = await describeEffect(db, id);
      const message = await transact(booksOf(backend), runId, async (tx) => {
        const { trx } = tx;
        const effect = await findEffect(trx, id);
        if (effect === undefined || statusNow(effect) !== 'unknown') {
          throw new CountersignError(
            'refused',
            `Effect ${id} is ${effect?.status}. Only an unknown one can be resolved.`,
          );
        }
        if (!happened && Date.now() < effect.settled_at) {
          const why = `The last attempt at ${id} could still land until ${isoTime(effect.settled_at)}. Look again after that.`;
          throw new CountersignError('refused', why);
        }
        if (happened) await markDone(tx, effect, JSON.stringify(output ?? null), { by: as });
        else await markFailed(tx, effect, `${as} found that it did not happen.`, as);
        await catchUp(tx);
        return enqueue(trx, runId, 'resolved', id);
      });
      await deliver(backend, message);
      return describeEffect(db, id);
    },
  };
}
