import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

// A bank behind MCP. It notes payments in the folder's `paid`, and lists the tools in its `tools.json`, two to a page.

const text = (value, isError = false) => ({ content: [{ type: 'text', text: value }], isError });

export function bankServer(folder, die) {
  const server = new Server({ name: 'bank', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const tools = JSON.parse(readFileSync(join(folder, 'tools.json'), 'utf8'));
    const start = Number(params?.cursor ?? 0);
    return { tools: tools.slice(start, start + 2), nextCursor: start + 2 < tools.length ? `${start + 2}` : undefined };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params: { name, arguments: args } }) => {
    if (name === 'pid') return text(`${process.pid}`);
    if (name !== 'pay') return text(JSON.stringify({ name, args }));
    if (args.id === 'missing') return text('No such invoice.', true);
    if (args.id === 'closed') throw Object.assign(new Error('No such account.'), { code: -32000 });
    appendFileSync(join(folder, 'paid'), `${args.id}\n`);
    if (args.id === 'error') return text('The gateway timed out.', true);
    if (args.id === 'throw') throw new Error('The ledger is locked.');
    if (args.id === 'die') die();
    return ['die', 'hang'].includes(args.id) ? new Promise(() => {}) : text(`paid ${args.id}`);
  });
  return server;
}

if (process.argv[1]?.endsWith('mcp-bank.mjs')) {
  const [folder, manner] = process.argv.slice(2);
  appendFileSync(join(folder, 'started'), `${process.pid}\n`);
  if (existsSync(join(folder, 'down'))) {
    console.error(`The token ${process.env.BANK_TOKEN} has expired`);
    process.exit(3);
  }
  if (manner === 'stubborn') {
    process.on('SIGTERM', () => {});
    setTimeout(() => process.exit(), 120_000);
  }
  console.log('A banner that is not JSON');
  await bankServer(folder, () => process.exit(9)).connect(new StdioServerTransport());
}
