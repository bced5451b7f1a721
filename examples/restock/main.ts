import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { startScriptedModel, startTestStack, type TestStack } from 'countersign/testing';
import { restockConfig } from './config.ts';
import { showPromotion, withControl } from './promotion.ts';
import { createShop, Shop } from './shop.ts';
import { CHECK_FAILED, restockModel } from './stand-in.ts';
import { type Decision, watch } from './watch.ts';

const USAGE = `npm start -- [options]
  --yes        open the approval link and approve, then exit
  --no         open the approval link and reject, then exit
  --promote    three runs by the agent, its script's promotion, and a fourth run with no model
  --data FILE  a SQLite dump of Northwind, in place of the example's own 200 products
  --db FILE    where the shop's database is made anew (default: .countersign/restock.db)
  --live       use Claude, with ANTHROPIC_API_KEY, in place of the scripted stand-in`;

const TASK = 'Check every product, and order those that are low up to 2 times their reorder level.';
/** Time for the browser to get its page before the web server stops. */
const LINGER_MS = 500;

interface Options {
  decision: Decision | undefined;
  promote: boolean;
  live: boolean;
  path: string;
}

function prepare(): Options {
  const [flag, file] = [{ type: 'boolean' }, { type: 'string' }] as const;
  const { values } = parseArgs({
    options: { yes: flag, no: flag, promote: flag, live: flag, help: flag, data: file, db: file },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  if (values.yes && values.no) throw new Error('Give --yes or --no, not both.');
  if (values.live && !process.env.ANTHROPIC_API_KEY) throw new Error('--live needs ANTHROPIC_API_KEY.');
  // npm runs this in the project's root, wherever it was typed.
  const typed = (path: string): string => resolve(process.env.INIT_CWD ?? '', path);
  const path = values.db === undefined ? resolve('.countersign/restock.db') : typed(values.db);
  createShop(path, values.data === undefined ? undefined : typed(values.data));
  return {
    decision: values.yes ? 'approve' : values.no ? 'reject' : undefined,
    promote: values.promote === true,
    live: values.live === true,
    path,
  };
}

async function restock(stack: TestStack, options: Options, signal: AbortSignal): Promise<boolean> {
  const { id } = await stack.client.runs.start({ agent: 'restock', task: TASK });
  const { status, result, error, modelCalls, toolCalls, tokens } = await watch(stack, id, options.decision, signal);
  console.log(`\n${result ?? error ?? 'The run was cancelled.'}`);
  const cached = `${tokens.cacheRead} read from the cache`;
  console.log(
    `Used ${modelCalls} turns, ${toolCalls} calls and ${tokens.total} tokens (${tokens.output} out, ${cached}).`,
  );
  return status === 'completed' && (options.live || !String(result).startsWith(CHECK_FAILED));
}

async function main(options: Options): Promise<boolean> {
  const interrupt = new AbortController();
  process.on('SIGINT', () => interrupt.abort()).on('SIGTERM', () => interrupt.abort());
  const shop = new Shop(options.path);
  const standIn = options.live ? undefined : await startScriptedModel(restockModel);
  console.log(
    standIn === undefined
      ? 'The model is Claude, through your API key.'
      : 'The model is a scripted stand-in, and its token counts are estimates. Add --live to use Claude.',
  );
  console.log('Starting Temporal, a worker, the web server and a mailbox...');

  let stack: TestStack | undefined;
  try {
    const { promote, decision } = options;
    const config = promote ? withControl(restockConfig(shop)) : restockConfig(shop);
    stack = await startTestStack({ config, model: standIn ?? 'live' });
    const completed = await (promote
      ? showPromotion(stack, decision, interrupt.signal)
      : restock(stack, options, interrupt.signal));
    if (decision === undefined) await new Promise((resolve) => setTimeout(resolve, LINGER_MS));
    const orders = shop.describeOrders();
    console.log(`\n${options.path} has ${orders.length} purchase orders.`);
    for (const order of orders) console.log(`  ${order}`);
    if (!promote)
      console.log('\nNext: `npm start -- --promote` shows this script become a procedure that needs no model.');
    return completed;
  } catch (error) {
    console.error(interrupt.signal.aborted ? '\nStopped.' : Object(error).message);
    return false;
  } finally {
    await stack?.stop();
    await standIn?.stop();
    shop.close();
  }
}

let options: Options;
try {
  options = prepare();
} catch (error) {
  console.error(`${Object(error).message}\n\n${USAGE}`);
  process.exit(2);
}
process.exitCode = (await main(options)) ? 0 : 1;
