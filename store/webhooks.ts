import { randomId } from '../core/ids.ts';
import { isoTime } from '../core/records.ts';
import type { Receiver, WebhookData, WebhookType } from '../core/webhooks.ts';
import type { DeliveryRow } from './schema/api.ts';
import type { Db } from './tables.ts';

/** Call it in the transaction that gives cause. With no receiver for the type, it stores nothing. */
export async function queueWebhook<Type extends WebhookType>(
  trx: Db,
  type: Type,
  data: WebhookData[Type],
): Promise<void> {
  const receivers = await trx.selectFrom('subscriptions').select('receiver').where('type', '=', type).execute();
  if (receivers.length === 0) return;
  const now = Date.now();
  const body = JSON.stringify({ type, timestamp: isoTime(now), data });
  const message = { id: `msg_${randomId(26)}`, body, created_at: now, due_at: now, attempts: 0 };
  await trx
    .insertInto('deliveries')
    .values(receivers.map(({ receiver }) => ({ receiver, ...message })))
    .execute();
}

export async function renewSubscriptions(db: Db, { name, events }: Receiver): Promise<void> {
  const renewed_at = Date.now();
  await db
    .insertInto('subscriptions')
    .values([...new Set(events)].sort().map((type) => ({ receiver: name, type, renewed_at })))
    .onConflict((conflict) => conflict.columns(['receiver', 'type']).doUpdateSet({ renewed_at }))
    .execute();
}

/** Drops the subscriptions that no worker has renewed since `before`, and what waits for a receiver that has none left. */
export async function dropSubscriptions(db: Db, before: number): Promise<void> {
  await db.deleteFrom('subscriptions').where('renewed_at', '<', before).execute();
  await db
    .deleteFrom('deliveries')
    .where('receiver', 'not in', db.selectFrom('subscriptions').select('receiver'))
    .execute();
}

export function dueDeliveries(db: Db, receiver: string, limit: number): Promise<DeliveryRow[]> {
  return db
    .selectFrom('deliveries')
    .selectAll()
    .where('receiver', '=', receiver)
    .where('due_at', '<=', Date.now())
    .orderBy('due_at')
    .limit(limit)
    .execute();
}

/** False if another process has begun an attempt since the row was read. */
export async function updateDelivery(
  db: Db,
  { receiver, id, attempts }: DeliveryRow,
  change: Partial<DeliveryRow>,
): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable('deliveries')
    .set(change)
    .where((eb) => eb.and({ receiver, id, attempts }))
    .executeTakeFirstOrThrow();
  return numUpdatedRows === 1n;
}

export async function removeDelivery(db: Db, { receiver, id }: DeliveryRow): Promise<void> {
  await db
    .deleteFrom('deliveries')
    .where((eb) => eb.and({ receiver, id }))
    .execute();
}
