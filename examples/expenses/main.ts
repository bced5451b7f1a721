import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { startScriptedModel, startTestStack, type TestStack } from 'countersign/testing';
import { Books, EMPLOYEES } from './books.ts';
import { expensesConfig } from './config.ts';
import { expensesModel } from './stand-in.ts';

const USAGE = `npm run expenses -- [options]
  --keep DIR  keep the books, the report, the mail and the model's requests in this new or empty directory`;

function keptDirectory(): string | undefined {
  const { keep, help } = parseArgs({ options: { keep: { type: 'string' }, help: { type: 'boolean' } } }).values;
  if (help) {
    console.log(USAGE);
    process.exit(0);
  }
  // npm runs this in the project's root, wherever it was typed.
  const directory = keep && resolve(process.env.INIT_CWD ?? '', keep);
  if (directory && existsSync(directory) && readdirSync(directory).length > 0) {
    throw new Error(`${directory} is not empty.`);
  }
  return directory || undefined;
}

async function settleClaims(stack: TestStack, directory: string, signal: AbortSignal): Promise<void> {
  const { runs, artifacts } = stack.client;
  const files = [{ name: 'claims.csv', content: readFileSync(new URL('claims.csv', import.meta.url)) }];
  const { id } = await runs.start({ agent: 'expenses', task: "Settle November's expense claims.", files });
  const asked = await runs.wait(id, { until: 'waiting', signal });
  if (asked.status !== 'waiting') throw new Error(`Nobody was asked. ${asked.result ?? asked.error}`);

  for (const { name, path } of await artifacts.download(id, { to: directory })) {
    console.log(`\nThe run saved ${name}:\n\n${readFileSync(path, 'utf8').trim()}`);
  }
  const mail = await stack.nextMail();
  console.log(`\nThe mail to ${mail.to} has the real accounts:\n\n${mail.text.replace(/^/gm, '  ')}`);
  await stack.reply(mail, 'approve');

  const { status, result, error } = await runs.wait(id, { signal });
  if (status !== 'completed') throw new Error(`The run ended as ${status}. ${error ?? ''}`);
  console.log(`Finance replied "approve". The model reports:\n\n${result}\n`);
}

async function main(kept: string | undefined): Promise<void> {
  const interrupt = new AbortController();
  process.on('SIGINT', () => interrupt.abort()).on('SIGTERM', () => interrupt.abort());
  const directory = kept ?? mkdtempSync(join(tmpdir(), 'expenses-'));
  mkdirSync(directory, { recursive: true });
  const books = new Books(join(directory, 'books.db'));
  const model = await startScriptedModel(expensesModel);
  console.log('The model is a scripted stand-in. The claims and the accounts are made up, and the approver is played.');

  let stack: TestStack | undefined;
  try {
    stack = await startTestStack({ config: expensesConfig(books), model, directory });
    await settleClaims(stack, directory, interrupt.signal);
    const sent = JSON.stringify(model.requests, null, 2);
    writeFileSync(join(directory, 'requests.json'), sent);
    const seen = EMPLOYEES.filter(({ account }) => sent.includes(account)).length;
    console.log(`Account numbers in the ${model.requests.length} requests to the model: ${seen}.`);
    if (seen > 0) process.exitCode = 1;
  } finally {
    await stack?.stop();
    await model.stop();
    books.close();
    if (kept === undefined) rmSync(directory, { recursive: true, force: true });
  }
}

try {
  await main(keptDirectory()).catch((error) => {
    console.error(error.name === 'AbortError' ? '\nStopped.' : error.message);
    process.exitCode = 1;
  });
} catch (error) {
  console.error(`${Object(error).message}\n\n${USAGE}`);
  process.exitCode = 2;
}
