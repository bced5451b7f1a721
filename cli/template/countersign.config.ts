import { appendFile } from 'node:fs/promises';
import { defineAgent, defineConfig, defineTool, ToolError, z } from 'countersign';

const Order = z.object({ id: z.string(), item: z.string(), cents: z.int(), currency: z.string() });

// Put your own systems in place of this list and of refunds.jsonl.
const orders: z.infer<typeof Order>[] = [
  { id: '1001', item: 'Desk lamp', cents: 4900, currency: 'USD' },
  { id: '1002', item: 'Teapot', cents: 3250, currency: 'USD' },
];

function findOrder(id: string): z.infer<typeof Order> {
  const order = orders.find((each) => each.id === id);
  // A ToolError says that nothing happened. The model reads its message.
  if (order === undefined) throw new ToolError(`There is no order ${id}.`);
  return order;
}

const getOrder = defineTool({
  name: 'get_order',
  description: 'One order, with what was paid for it.',
  effect: 'read',
  input: z.object({ id: z.string() }),
  output: Order,
  run: ({ id }) => findOrder(id),
});

const refundOrder = defineTool({
  name: 'refund_order',
  description: 'Refunds an order, in whole or in part.',
  effect: 'destructive',
  input: z.object({ id: z.string(), cents: z.int().positive(), currency: z.string() }),
  approval: { approvers: ['approver@example.com'] },
  // Never twice for one order, in any run.
  key: ({ id }) => id,
  // Shown to the approver beside the arguments.
  preview: ({ id }) => findOrder(id),
  run: async (refund, { idempotencyKey }) => {
    const order = findOrder(refund.id);
    if (refund.currency !== order.currency || refund.cents > order.cents) {
      throw new ToolError(`At most ${order.cents} cents in ${order.currency} can be refunded.`);
    }
    await appendFile('refunds.jsonl', `${JSON.stringify({ ...refund, idempotencyKey })}\n`);
    return { refunded: true };
  },
});

export default defineConfig({
  agents: [
    defineAgent({
      name: 'refunds',
      instructions: 'Look up the order that the task names. If the complaint is fair, refund what was paid.',
      tools: [getOrder, refundOrder],
      limits: { dollars: 1 },
    }),
  ],
});
