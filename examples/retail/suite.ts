import { resolve } from 'node:path';
import { defineAgent } from 'countersign';
import { defineSuite, type EvalTask } from 'countersign/testing';
import { type Case, loadData } from './data.ts';
import { following } from './stand-in.ts';
import { type Counter, retailTools } from './tools.ts';
import { verifyCase } from './verify.ts';

const ROLE = `You serve the customers of a shop. The task is the brief of one customer, and its "you" is that customer.
They cannot be asked anything, so take each choice from the brief. Each change goes to an approver, which takes the
place of the customer's confirmation. You may use several tools in one turn.`;

export default function retail({ data }: { data?: string }) {
  if (data === undefined) throw new Error('Give --data the folder that holds db.json and tasks.json.');
  // npm runs this in the project's root, wherever it was typed.
  const { policy, cases } = loadData(resolve(process.env.INIT_CWD ?? '', data));
  const instructions = policy === undefined ? ROLE : `${ROLE}\n\nIn all else, keep to this policy.\n\n${policy}`;

  const known = new Set(
    retailTools({ shop: { products: {}, users: {}, orders: {} }, asked: [] }).map(({ name }) => name),
  );
  for (const { id, earlier, actions } of cases) {
    const stray = [...earlier, ...actions].find(({ name }) => !known.has(name));
    if (stray !== undefined) throw new Error(`Task ${id} uses ${stray.name}, which is no tool of the retail domain.`);
  }

  return defineSuite<Counter, EvalTask<Counter> & Case>({
    name: 'retail',
    setUp: ({ freshShop }) => ({ shop: freshShop(), asked: [] }),
    config: (counter) => ({ agents: [defineAgent({ name: 'retail', instructions, tools: retailTools(counter) })] }),
    tasks: cases.map((each) => ({
      ...each,
      task: each.scenario,
      approvers: 'approve',
      standIn: following(each.actions),
      verify: (counter, outcome) => verifyCase(each, counter, outcome),
    })),
  });
}
