import { z } from 'zod';

export const address = z.object({
  address1: z.string(),
  address2: z.string(),
  city: z.string(),
  country: z.string(),
  state: z.string(),
  zip: z.string(),
});

const options = z.record(z.string(), z.string());
export const variant = z.looseObject({ item_id: z.string(), options, available: z.boolean(), price: z.number() });
export const product = z.looseObject({
  name: z.string(),
  product_id: z.string(),
  variants: z.record(z.string(), variant),
});

const method = z.looseObject({ source: z.string(), id: z.string(), balance: z.number().optional() });

export const user = z.looseObject({
  user_id: z.string(),
  name: z.object({ first_name: z.string(), last_name: z.string() }),
  address,
  email: z.string(),
  payment_methods: z.record(z.string(), method),
  orders: z.array(z.string()),
});

const item = z.looseObject({
  name: z.string(),
  product_id: z.string(),
  item_id: z.string(),
  price: z.number(),
  options,
});
const entry = z.object({
  transaction_type: z.enum(['payment', 'refund']),
  amount: z.number(),
  payment_method_id: z.string(),
});

/** Prices are in dollars. A change adds fields, such as `cancel_reason`. */
export const order = z.looseObject({
  order_id: z.string(),
  user_id: z.string(),
  address,
  items: z.array(item),
  status: z.string(),
  fulfillments: z.array(z.object({ tracking_id: z.array(z.string()), item_ids: z.array(z.string()) })),
  payment_history: z.array(entry),
});

export const shopSchema = z.object({
  products: z.record(z.string(), product),
  users: z.record(z.string(), user),
  orders: z.record(z.string(), order),
});

export type Shop = z.output<typeof shopSchema>;
export type Order = z.output<typeof order>;
export type Method = z.output<typeof method>;

/** The shop says no, and has changed nothing. */
export class Refusal extends Error {}

export function find<T>(table: Record<string, T>, id: string, what: string): T {
  if (Object.hasOwn(table, id)) return table[id] as T;
  throw new Refusal(`There is no ${what} ${id}.`);
}

export function cents(dollars: number): number {
  return Math.round(dollars * 100);
}
