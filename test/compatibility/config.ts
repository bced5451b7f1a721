import { defineConfig, defineProcedure, defineTool, ToolError, z } from 'countersign';

// The fixtures were written with these tools. Add to them, and change nothing that is here.

export const SECRET = 'the secret of the fixtures, and of nothing else';
export const APPROVER = 'ap@example.com';
export const counting = (least) => `return (await tools.look({ id: 'a' })).cents > ${least}`;
export const paying = (id) =>
  `const invoice = await tools.look({ id: '${id}' });\npropose.pay(invoice);\nreturn Math.random();`;

/** A model whose task is the JSON of its turns. */
export const obey = ({ task, turn }) => (task.startsWith('[') && JSON.parse(task)[turn - 1]) || 'Done.';
export const turns = (...list) => JSON.stringify(list.map((turn) => (turn.tool ? { calls: [turn] } : turn)));
export const script = (name, code) => ({ tool: 'run_script', input: { name, code } });
export const pay = (id) => ({ tool: 'pay', input: { id, cents: 100 } });

export function fixtureConfig(paid = []) {
  const look = defineTool({
    name: 'look',
    description: 'One invoice.',
    effect: 'read',
    input: z.object({ id: z.string() }),
    output: z.object({ id: z.string(), cents: z.int() }),
    run: ({ id }) => ({ id, cents: 100 }),
  });
  const payment = defineTool({
    name: 'pay',
    description: 'Pays an invoice.',
    input: z.object({ id: z.string(), cents: z.int() }),
    approval: { approvers: [APPROVER] },
    key: ({ id }) => id,
    preview: ({ id }) => ({ payee: `Vendor of ${id}` }),
    run({ id }) {
      if (id === 'closed') throw new ToolError('The account is closed.');
      if (id === 'lost') throw new Error('The connection was reset.');
      paid.push(id);
    },
  });
  const listed = defineProcedure({
    name: 'listed',
    version: 1,
    agent: 'clerk',
    input: z.object({ id: z.string() }),
    run: async ({ tools, input }) => (await tools.look({ id: input.id })).cents,
  });
  return defineConfig({
    agents: [{ name: 'clerk', instructions: 'Do the task.', tools: [look, payment] }],
    procedures: [listed],
  });
}
