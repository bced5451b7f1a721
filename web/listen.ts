import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { CountersignError, messageOf } from '../core/errors.ts';

export interface Listener {
  port: number;
  /** Lets requests that are under way finish. */
  stop(): Promise<void>;
}

const SHUTDOWN_GRACE_MS = 5000;
const IDLE_CHECK_MS = 50;

export function urlOf(host: string, port: number): string {
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** `flag` is the option that sets the port. */
export async function listen(
  app: { fetch: Parameters<typeof getRequestListener>[0] },
  { host, port, flag }: { host: string; port: number; flag: string },
): Promise<Listener> {
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const problem = `The web server cannot listen on ${host}:${port} (${messageOf(cause)}). Choose another ${flag}.`;
    throw new CountersignError('unavailable', problem, { cause });
  }
  return {
    port: (server.address() as AddressInfo).port,
    async stop() {
      // A proxy keeps its connection open after the last answer.
      const idle = setInterval(() => server.closeIdleConnections(), IDLE_CHECK_MS);
      const force = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
      await once(server.close(), 'close');
      clearInterval(idle);
      clearTimeout(force);
    },
  };
}
