import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { messagePage } from '../approvals/page.tsx';
import { STYLES_HASH } from '../approvals/styles.ts';
import type { Backend } from '../client/backend.ts';
import { messageOf } from '../core/errors.ts';
import { API_PATH, apiRoutes } from './api/app.ts';
import { approvalRoutes } from './approval-routes.ts';
import { type Health, healthRoutes } from './health.ts';
import { type Listener, listen } from './listen.ts';
import { mailRoute } from './mail-route.ts';

export interface WebOptions {
  host: string;
  port: number;
  /** Turns on `POST /mail`. */
  inbound: { token: string; receive: Parameters<typeof mailRoute>[1] } | undefined;
  health: Health;
  log(message: string): void;
}

function createApp(backend: Backend, { inbound, health, log }: WebOptions): Hono {
  const none = ["'none'"];
  const contentSecurityPolicy = {
    defaultSrc: none,
    styleSrc: [STYLES_HASH],
    formAction: ["'self'"],
    baseUri: none,
    frameAncestors: none,
  };
  return new Hono()
    .use(secureHeaders({ contentSecurityPolicy, xFrameOptions: 'DENY', strictTransportSecurity: false }))
    .use(async (c, next) => {
      c.header('Cache-Control', 'no-store');
      c.header('X-Robots-Tag', 'noindex');
      await next();
    })
    .get('/', (c) => c.html(messagePage('Countersign is running', 'To decide a request, open the link in its mail.')))
    .route('/', healthRoutes(health))
    .route(API_PATH, apiRoutes(backend, log))
    .route('/a', approvalRoutes(backend))
    .route('/mail', inbound === undefined ? new Hono() : mailRoute(inbound.token, inbound.receive))
    .notFound((c) =>
      c.html(messagePage('There is no such page', 'Check that the whole link was copied from the mail.'), 404),
    )
    .onError((error, c) => {
      // Not the path: it holds a token.
      log(`A ${c.req.method} request failed: ${messageOf(error)}`);
      return c.html(
        messagePage('Something went wrong', 'Open the link again to see whether your answer was recorded.'),
        500,
      );
    });
}

export function startWeb(backend: Backend, options: WebOptions): Promise<Listener> {
  return listen(createApp(backend, options), { ...options, flag: '--port' });
}
