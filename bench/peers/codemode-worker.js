import { DurableObject } from 'cloudflare:workers';
import { CodemodeConnector, createCodemodeRuntime, DynamicWorkerExecutor } from '@cloudflare/codemode';

export { CodemodeRuntime } from '@cloudflare/codemode';

class Tools extends CodemodeConnector {
  name() {
    return 'tools';
  }

  tools() {
    return {
      read: {
        description: 'Reads.',
        inputSchema: { type: 'object', properties: { id: { type: 'integer' }, ms: { type: 'integer' } } },
        execute: ({ id, ms }) => (ms > 0 ? new Promise((resolve) => setTimeout(() => resolve({ id }), ms)) : { id }),
      },
    };
  }
}

/** Runs the code that is posted to it in codemode's durable runtime, and times that from the inside. */
export class Agent extends DurableObject {
  async fetch(request) {
    const runtime = createCodemodeRuntime({
      ctx: this.ctx,
      executor: new DynamicWorkerExecutor({ loader: this.env.LOADER, timeout: 600_000 }),
      connectors: [new Tools(this.ctx, this.env)],
    });
    const code = await request.text();
    const started = Date.now();
    const { result, error, calls = [] } = await runtime.execute({ code });
    const ms = Date.now() - started;
    return Response.json({ ms, result, error, logged: calls.filter(({ state }) => state === 'applied').length });
  }
}

export default {
  fetch: (request, env) => env.AGENT.getByName('bench').fetch(request),
};
