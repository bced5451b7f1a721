import { type Config, defineAgent, defineConfig, defineTool, z } from 'countersign';
import { Order, Product, type Shop } from './shop.ts';

export function restockConfig(shop: Shop): Config {
  const listProductIds = defineTool({
    name: 'list_product_ids',
    description: 'The ids of all products.',
    effect: 'read',
    input: z.object({}),
    output: z.array(z.int()),
    run: () => shop.productIds(),
  });

  const getProduct = defineTool({
    name: 'get_product',
    description: 'One product with its supplier, price and stock.',
    effect: 'read',
    input: z.object({ id: z.int() }),
    output: Product,
    run: ({ id }) => shop.product(id),
  });

  const createPurchaseOrder = defineTool({
    name: 'create_purchase_order',
    description: 'Places one order with one supplier.',
    effect: 'destructive',
    input: Order,
    output: z.object({ orderId: z.int() }),
    approval: { approvers: ['purchasing@example.com'], expiresAfter: '2d' },
    preview: (order) => shop.quote(order),
    summary: ({ items }, { supplier, total }) =>
      `Order from ${supplier}: ${items.length} of its products, for ${total}`,
    idempotent: true,
    run: (order, { idempotencyKey }) => shop.placeOrder(order, idempotencyKey),
  });

  return defineConfig({
    agents: [
      defineAgent({
        name: 'restock',
        instructions: `You keep a shop stocked. A product needs ordering when it is not discontinued and its units in \
stock and on order together are below its reorder level. Place one order for each supplier, with all of that \
supplier's products in it.`,
        tools: [listProductIds, getProduct, createPurchaseOrder],
        limits: { turns: 20, dollars: 2 },
      }),
    ],
  });
}
