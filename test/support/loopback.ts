import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** An HTTP server for one test, which notes every request. */
export async function loopback(handle = (_request, response) => response.end('ok')) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ method: request.method, url: request.url, headers: request.headers });
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cut = () => server.closeAllConnections();
  const stop = () => {
    server.close();
    cut();
  };
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, cut, stop };
}
