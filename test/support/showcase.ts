import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineConfig, defineProcedure, defineTool, ToolError, z } from 'countersign';

// An invented finance team with something on every page of the console. `mark` is put in each text that a tool,
// the model or a person writes.

export const [CLERK, CFO, OPS, AUDITOR] = ['ap', 'cfo', 'ops', 'audit'].map((name) => `${name}@example.com`);
const VENDORS = ['Alder Paper', 'Birch Freight', 'Cedar Hosting', 'Dune Catering', 'Elm Legal'];

const payDue = (least) => `const ids = await tools.list_invoices();
const invoices = await mapLimit(ids, 4, (id) => tools.get_invoice({ id }).catch(() => null));
const due = invoices.filter((invoice) => invoice?.due && invoice.cents >= ${least});
for (const { id, cents } of due) propose.pay_invoice({ id, cents });
console.log('Checked', ids.length, 'invoices');`;

const script = (name, code) => ({ tool: 'run_script', input: { name, code } });

export function showcase(mark = '') {
  const paid = [];
  const world = { modelIsDown: true };
  const vendorOf = (id) => `${VENDORS[Number(id.slice(4)) % VENDORS.length]}${mark}`;
  const tools = [
    defineTool({
      name: 'list_invoices',
      description: 'Open invoices.',
      effect: 'read',
      input: z.object({}),
      run: () => Array.from({ length: 16 }, (_, index) => `INV-${2040 + index}`),
    }),
    defineTool({
      name: 'get_invoice',
      description: 'One invoice.',
      effect: 'read',
      input: z.object({ id: z.string() }),
      async run({ id }) {
        const number = Number(id.slice(4));
        await sleep(5 + ((number * 7) % 30));
        if (number === 2049) throw new ToolError(`${id} is locked by the month-end close.${mark}`);
        return { id, vendor: vendorOf(id), cents: 18_000 + ((number * 73_331) % 420_000), due: number % 6 === 1 };
      },
    }),
    defineTool({
      name: 'pay_invoice',
      description: 'Pays one invoice.',
      input: z.object({ id: z.string(), cents: z.int().positive() }),
      approval: ({ cents }) =>
        cents < 500_000
          ? { approvers: [CLERK], expiresAfter: cents < 10_000 ? '8h' : '5d' }
          : { approvers: [CFO], signIn: true },
      summary: ({ id }) => `Pay ${id} to ${vendorOf(id)}`,
      amount: ({ cents }) => ({ minor: cents, currency: 'EUR' }),
      preview: ({ id }) => ({ vendor: vendorOf(id) }),
      editable: ['cents'],
      run({ id }) {
        if (id === 'INV-3001') throw new Error(`The bank closed the connection.${mark}`);
        if (id === 'INV-3002' && !paid.includes('INV-3001')) throw new ToolError(`The account is blocked.${mark}`);
        paid.push(id);
        return { reference: `TRF-${id.slice(4)}${mark}` };
      },
    }),
  ];
  const pay = (id, cents) => ({ tool: 'pay_invoice', input: { id, cents } });

  /** The first word of a task says what the model does. */
  function model({ task, turn }) {
    const [word] = task.split(' ');
    if (word === 'Reconcile' && world.modelIsDown)
      return { error: { status: 400, message: `The credit balance is too low.${mark}` } };
    if (turn > 1 || word === 'Reconcile') return `That is done.${mark}`;
    const amount = Number(/\d+$/.exec(task.replace(mark, ''))?.[0] ?? 0);
    const calls = {
      Pay: [
        script(
          'pay_due_invoices',
          `${payDue(amount * 100)} // ${mark}\nconsole.log(${JSON.stringify(mark)});\nfiles.save('due.csv', due);\nreturn { proposed: due.length, note: ${JSON.stringify(mark)} };`,
        ),
      ],
      Count: [
        script(
          'count_open_invoices',
          `const ids = await tools.list_invoices();\nreturn { busy: ids.length > ${amount} };`,
        ),
      ],
      Settle: [{ tool: 'get_invoice', input: { id: 'INV-2044' } }, pay('INV-2044', amount * 100)],
      Wire: [pay('INV-3001', 91_000), pay('INV-3002', 42_050)],
      Read: [
        script(
          'read_all',
          `await mapLimit(Array(${amount}).keys(), 500, (n) => tools[n % 5000 === 4999 ? 'get_invoice' : 'list_invoices']({ id: 'INV-2049' }).catch(() => 0))`,
        ),
      ],
    }[word];
    return { text: `I will check the open invoices, and propose those that are due.${mark}`, calls };
  }

  const statement = (version, run) =>
    defineProcedure({
      name: 'vendor_statement',
      version,
      agent: 'payables',
      description: `Reads one invoice for a vendor's statement.${mark}`,
      input: z.object({
        invoice: z.string(),
        copies: z.int().default(1),
        format: z.enum(['pdf', 'csv']).optional(),
        tags: z.array(z.string()).optional(),
      }),
      run,
    });
  const config = defineConfig({
    agents: [defineAgent({ name: 'payables', instructions: 'Pay what is due.', tools, artifacts: true })],
    procedures: [
      statement(1, ({ input, tools }) => tools.get_invoice({ id: input.invoice })),
      statement(2, async ({ input, tools }) => ({
        ...input,
        cents: (await tools.get_invoice({ id: input.invoice })).cents,
      })),
    ],
    operators: [OPS],
    auditors: [AUDITOR],
  });

  /** Returns the ids of what it made. */
  async function populate({ runs, approvals, effects, procedures, schedules }) {
    const begin = async (task) =>
      runs.wait((await runs.start({ agent: 'payables', task: `${task}${mark}`, as: OPS })).id, { until: 'waiting' });
    const approve = async (runId, answer = {}) => {
      const [{ id }] = (await approvals.list({ runId })).items;
      await approvals.decide(id, { as: CLERK, decision: 'approve', ...answer });
    };
    const tasks = [
      'Pay the invoices that are due, from EUR 100',
      'Pay this week’s invoices, from EUR 150',
      'Settle the disputed invoice at EUR 84',
      'Settle the yearly retainer of EUR 12500',
      'Wire the two overdue invoices',
      'Reconcile the bank statement for May',
    ];
    const counts = [10, 20, 30].map((limit) => begin(`Count the open invoices, and warn above ${limit}`));
    const [done, waiting, small, large, held, failed] = (await Promise.all([...tasks.map(begin), ...counts])).map(
      ({ id }) => id,
    );
    await approve(done, { except: [2], reason: `Line 2 is disputed.${mark}` });
    await approve(held);
    await runs.wait(done);
    const lineThatIs = async (status) => (await effects.list({ runId: held, status })).items[0]?.id;
    while (!((await lineThatIs('unknown')) && (await lineThatIs('failed')))) await sleep(50);
    while ((await procedures.get('count_open_invoices')).version === null) await sleep(50);
    const { evidence } = await procedures.get('count_open_invoices');
    const scripted = (
      await runs.wait((await procedures.run('count_open_invoices', { input: evidence[0].input, as: OPS })).id)
    ).id;
    await schedules.create({
      name: 'weekly-payments',
      agent: 'payables',
      task: `Pay what is due${mark}`,
      cron: '0 6 29 2 *',
      timeZone: 'Europe/Berlin',
    });
    return {
      done,
      waiting,
      small,
      large,
      held,
      failed,
      scripted,
      unknownLine: await lineThatIs('unknown'),
      failedLine: await lineThatIs('failed'),
    };
  }

  return { config, model, populate, paid, world };
}
