import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { mcpTools } from 'countersign/tools';
import { onTestFinished } from 'vitest';
import { loopback } from './loopback.ts';
import { ROOT, scratch } from './needs.ts';

export const approval = { approvers: ['ap@example.com'] };
export const listed = (name, properties = {}, rest = {}) => ({
  name,
  inputSchema: { type: 'object', properties },
  ...rest,
});
export const PAY = listed('pay', { id: { type: 'string' } });

/** The options that start one of the protocol's reference servers. */
export const reference = (name, ...args) => ({
  command: process.execPath,
  args: [join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

export async function toolsOf(options) {
  return Object.fromEntries((await mcpTools({ approval, ...options })).map((tool) => [tool.name, tool]));
}

/** The folder of a mcp-bank.mjs, and the options that start it. */
export function bankFolder(tools = [PAY, listed('pid')]) {
  const folder = scratch();
  const list = (now) => writeFileSync(join(folder, 'tools.json'), JSON.stringify(now));
  list(tools);
  const lines = (name) =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1) : [];
  const options = { name: 'bank', command: process.execPath, args: [join(ROOT, 'test/support/mcp-bank.mjs'), folder] };
  return { folder, list, options, paid: () => lines('paid'), started: () => lines('started').map(Number) };
}

/** Serves MCP over streamable HTTP, with a server for each session. */
export async function overHttp(makeServer) {
  const sessions = new Map();
  const http = await loopback(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    if (id !== undefined) {
      return sessions.has(id) ? sessions.get(id).handleRequest(request, response) : response.writeHead(404).end();
    }
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
      onsessionclosed: (id) => sessions.delete(id),
    });
    await makeServer().connect(transport);
    await transport.handleRequest(request, response);
  });
  onTestFinished(async () => void (await Promise.all([...sessions.values()].map((each) => each.close()))));
  return { ...http, sessions };
}

/** A process that has ended and that nobody has reaped is not running. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
