import { z } from 'zod';
import { address, cents, find, type Method, type Order, Refusal, type Shop } from './shop.ts';

// The seven changes that the shop's policy allows. Nothing here knows Countersign, and each makes all its checks
// before it changes anything.

export interface Action {
  name: string;
  arguments: Record<string, unknown>;
}

export interface Change {
  description: string;
  input: z.ZodObject;
  apply(shop: Shop, args: unknown): unknown;
}

function change<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  apply: (shop: Shop, args: z.output<z.ZodObject<Shape>>) => unknown,
): Change {
  const input = z.object(shape);
  return {
    description,
    input,
    apply(shop, args) {
      const parsed = input.safeParse(args);
      if (!parsed.success) throw new Refusal(z.prettifyError(parsed.error));
      return apply(shop, parsed.data);
    },
  };
}

function orderThatIs(shop: Shop, id: string, status: string): Order {
  const order = find(shop.orders, id, 'order');
  if (order.status === status) return order;
  throw new Refusal(`Order ${id} is ${order.status}, and this needs one that is ${status}.`);
}

function methodOf(shop: Shop, order: Order, id: string): Method {
  return find(find(shop.users, order.user_id, 'user').payment_methods, id, 'payment method');
}

/** In cents, for each method: what it has paid and not got back. */
function paidBy(order: Order): [id: string, cents: number][] {
  const sums = new Map<string, number>();
  for (const { transaction_type, amount, payment_method_id: id } of order.payment_history)
    sums.set(id, (sums.get(id) ?? 0) + (transaction_type === 'payment' ? cents(amount) : -cents(amount)));
  return [...sums].filter(([, sum]) => sum > 0);
}

function checkCovers({ source, id, balance = 0 }: Method, due: number): void {
  if (source === 'gift_card' && cents(balance) < due)
    throw new Refusal(`${id} has too little left to pay ${due / 100}.`);
}

/** A negative amount is a refund. Only a gift card's balance is the shop's to keep. */
function charge(order: Order, method: Method, due: number): void {
  if (due === 0) return;
  const transaction_type = due > 0 ? 'payment' : 'refund';
  order.payment_history.push({ transaction_type, amount: Math.abs(due) / 100, payment_method_id: method.id });
  if (method.source === 'gift_card') method.balance = (cents(method.balance ?? 0) - due) / 100;
}

function refundAll(shop: Shop, order: Order): void {
  const refunds = paidBy(order).map(([id, sum]) => [methodOf(shop, order, id), sum] as const);
  for (const [method, sum] of refunds) charge(order, method, -sum);
}

/** An id that is given twice needs two such items. */
function itemsOf(order: Order, ids: string[]): Order['items'] {
  const left = [...order.items];
  return ids.flatMap((id) => {
    const index = left.findIndex(({ item_id }) => item_id === id);
    if (index < 0) throw new Refusal(`Order ${order.order_id} has no item ${id}, or not so many.`);
    return left.splice(index, 1);
  });
}

const order_id = z.string().describe('With its #, as in #W0000000.');
const item_ids = z.array(z.string()).min(1).describe('Once for each unit.');
const payment_method_id = z.string().describe("One of the user's payment methods.");
const swap = {
  order_id,
  item_ids,
  new_item_ids: z.array(z.string()).describe('In the same order: another variant of the same product for each.'),
  payment_method_id,
};

function planSwap(shop: Shop, order: Order, args: z.output<z.ZodObject<typeof swap>>) {
  if (args.item_ids.length !== args.new_item_ids.length) throw new Refusal('Each item needs one new item.');
  const pairs = itemsOf(order, args.item_ids).map((item, index) => {
    const { variants } = find(shop.products, item.product_id, 'product');
    const next = find(variants, args.new_item_ids[index] ?? '', `${item.name} with the item id`);
    if (!next.available) throw new Refusal(`Item ${next.item_id} is not available.`);
    return { item, next };
  });
  const due = pairs.reduce((sum, { item, next }) => sum + cents(next.price) - cents(item.price), 0);
  const method = methodOf(shop, order, args.payment_method_id);
  checkCovers(method, due);
  return { pairs, due, method };
}

export const CHANGES: Record<string, Change> = {
  cancel_pending_order: change(
    'Cancels a pending order, and refunds it the way that it was paid.',
    { order_id, reason: z.enum(['no longer needed', 'ordered by mistake']) },
    (shop, args) => {
      const order = orderThatIs(shop, args.order_id, 'pending');
      refundAll(shop, order);
      return Object.assign(order, { status: 'cancelled', cancel_reason: args.reason });
    },
  ),

  modify_pending_order_address: change(
    'Sends a pending order to another address.',
    { order_id, ...address.shape },
    (shop, { order_id, ...to }) => Object.assign(orderThatIs(shop, order_id, 'pending'), { address: to }),
  ),

  modify_pending_order_payment: change(
    'Charges a pending order to another payment method, and refunds the first.',
    { order_id, payment_method_id },
    (shop, args) => {
      const order = orderThatIs(shop, args.order_id, 'pending');
      const [method, paid] = [methodOf(shop, order, args.payment_method_id), paidBy(order)];
      if (paid.some(([id]) => id === method.id)) throw new Refusal(`The order is paid with ${method.id} already.`);
      const total = paid.reduce((sum, [, part]) => sum + part, 0);
      checkCovers(method, total);
      refundAll(shop, order);
      charge(order, method, total);
      return order;
    },
  ),

  modify_pending_order_items: change(
    'Swaps items of a pending order and settles the difference. It can be done once, and the order cannot then be changed or cancelled.',
    swap,
    (shop, args) => {
      const order = orderThatIs(shop, args.order_id, 'pending');
      const { pairs, due, method } = planSwap(shop, order, args);
      if (pairs.some(({ item, next }) => item.item_id === next.item_id)) throw new Refusal('A new item must differ.');
      for (const { item, next } of pairs)
        Object.assign(item, { item_id: next.item_id, price: next.price, options: { ...next.options } });
      charge(order, method, due);
      return Object.assign(order, { status: 'pending (items modified)' });
    },
  ),

  exchange_delivered_order_items: change(
    'Requests an exchange of items of a delivered order. An order can have one return or one exchange.',
    swap,
    (shop, args) => {
      const order = orderThatIs(shop, args.order_id, 'delivered');
      const { due } = planSwap(shop, order, args);
      return Object.assign(order, {
        status: 'exchange requested',
        exchange_items: args.item_ids.toSorted(),
        exchange_new_items: args.new_item_ids.toSorted(),
        exchange_payment_method_id: args.payment_method_id,
        exchange_price_difference: due / 100,
      });
    },
  ),

  return_delivered_order_items: change(
    'Requests a return of items of a delivered order, refunded the way that it was paid or to a gift card.',
    { order_id, item_ids, payment_method_id },
    (shop, args) => {
      const order = orderThatIs(shop, args.order_id, 'delivered');
      const method = methodOf(shop, order, args.payment_method_id);
      if (method.source !== 'gift_card' && !paidBy(order).some(([id]) => id === method.id))
        throw new Refusal('A refund goes to the original payment method, or to a gift card.');
      const return_items = itemsOf(order, args.item_ids.toSorted()).map(({ item_id }) => item_id);
      return Object.assign(order, { status: 'return requested', return_items, return_payment_method_id: method.id });
    },
  ),

  modify_user_address: change(
    "Changes a user's default address. Their orders keep theirs.",
    { user_id: z.string(), ...address.shape },
    (shop, { user_id, ...to }) => Object.assign(find(shop.users, user_id, 'user'), { address: to }),
  ),
};

/** By plain function calls. Reads, and changes that the shop refuses, leave it as it is. */
export function applyAll(shop: Shop, actions: Action[]): Shop {
  for (const { name, arguments: args } of actions) {
    try {
      CHANGES[name]?.apply(shop, args);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return shop;
}
