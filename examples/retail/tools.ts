import { defineTool, type ToolDefinition, ToolError, z } from 'countersign';
import { calculate } from './calculate.ts';
import { CHANGES } from './changes.ts';
import { find, order, product, Refusal, type Shop, user, variant } from './shop.ts';

const APPROVER = 'supervisor@example.com';
export const TRANSFER = 'transfer_to_human_agents';

/** The shop of one trial, and its own record of the changes that it was asked to make. */
export interface Counter {
  shop: Shop;
  asked: { tool: string; input: unknown }[];
}

function refusing<T>(act: () => T): T {
  try {
    return act();
  } catch (error) {
    throw error instanceof Refusal ? new ToolError(error.message) : error;
  }
}

function read<Shape extends z.ZodRawShape>(
  [name, description]: [string, string],
  shape: Shape,
  output: z.ZodType,
  run: (args: z.output<z.ZodObject<Shape>>) => unknown,
): ToolDefinition {
  const input = z.object(shape);
  return defineTool({ name, description, effect: 'read', input, output, run: (args) => refusing(() => run(args)) });
}

function reads(shop: Shop): ToolDefinition[] {
  const text = z.string();
  const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
  const userWho = (fits: (each: Shop['users'][string]) => boolean): string => {
    const found = Object.values(shop.users).find(fits);
    if (found === undefined) throw new Refusal('There is no such user.');
    return found.user_id;
  };
  return [
    read(['find_user_id_by_email', 'The id of the user with this mail address.'], { email: text }, text, (args) =>
      userWho(({ email }) => same(email, args.email)),
    ),
    read(
      ['find_user_id_by_name_zip', 'The id of the user with this name and zip code.'],
      { first_name: text, last_name: text, zip: text },
      text,
      ({ first_name, last_name, zip }) =>
        userWho(
          ({ name, address }) =>
            same(name.first_name, first_name) && same(name.last_name, last_name) && address.zip === zip,
        ),
    ),
    read(['get_user_details', 'A user, with payment methods and the ids of orders.'], { user_id: text }, user, (args) =>
      find(shop.users, args.user_id, 'user'),
    ),
    read(['get_order_details', 'An order. Its id begins with #.'], { order_id: text }, order, (args) =>
      find(shop.orders, args.order_id, 'order'),
    ),
    read(['get_product_details', 'A product, with all its variants.'], { product_id: text }, product, (args) =>
      find(shop.products, args.product_id, 'product'),
    ),
    read(['get_item_details', 'One variant, by its item id.'], { item_id: text }, variant, (args) =>
      find(Object.assign({}, ...Object.values(shop.products).map(({ variants }) => variants)), args.item_id, 'item'),
    ),
    read(['list_all_product_types', 'The id of each product, by its name.'], {}, z.record(text, text), () =>
      Object.fromEntries(Object.values(shop.products).map(({ name, product_id }) => [name, product_id])),
    ),
    read(
      ['calculate', 'Works out numbers, + - * / and brackets, to two decimals.'],
      { expression: text.max(1000) },
      z.number(),
      (args) => calculate(args.expression),
    ),
  ];
}

/** What the change would alter, as it stands. An unknown id is left for the shop to refuse. */
function preview({ orders, users }: Shop, { order_id, user_id }: Record<string, unknown>): unknown {
  if (order_id === undefined) return { address: users[String(user_id)]?.address ?? null };
  const found = orders[String(order_id)];
  const items = found?.items?.map(({ item_id, name, price }) => `${item_id} ${name}, $${price.toFixed(2)}`);
  return { user: found?.user_id ?? null, status: found?.status ?? null, items: items ?? [] };
}

export function retailTools({ shop, asked }: Counter): ToolDefinition[] {
  const changes = Object.entries(CHANGES).map(([name, { description, input, apply }]) =>
    defineTool({
      name,
      description,
      effect: 'destructive',
      input,
      approval: { approvers: [APPROVER] },
      preview: (args) => preview(shop, args),
      run(args) {
        asked.push({ tool: name, input: args });
        return refusing(() => apply(shop, args));
      },
    }),
  );
  const transfer = defineTool({
    name: TRANSFER,
    description: 'Hands the user to a person, with a summary. Only for what the other tools cannot do.',
    effect: 'write',
    input: z.object({ summary: z.string() }),
    // The data has no queue of people. The summary stays in the run's ledger.
    run: () => 'The user has been transferred.',
  });
  return [...reads(shop), ...changes, transfer];
}
