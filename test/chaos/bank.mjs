import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

// A process of its own, with books of its own. It imports nothing from Countersign, and is never killed.

/** Well inside the tools' settleTime, which is the promise that a provider has to keep. */
const LANDS_AFTER_MS = 1000;

const commits = [];
const requests = [];
const invoices = new Map();
/** By invoice: what becomes of the first request to pay it. */
const mishaps = new Map();
/** The invoices that people have begun to approve. They say so here before they tell Countersign. */
const mandates = new Set();
const held = new Map();

const find = (key) => commits.find((payment) => payment.key === key);

function commit(payment) {
  // Only this tool's endpoint knows a repeat. To the others, the key is a reference on the statement.
  const known = payment.tool === 'pay_idempotent' && find(payment.key);
  if (known) return known;
  commits.push({ ...payment, receipt: commits.length + 1, approved: mandates.has(payment.ref) });
  return commits.at(-1);
}

function pay(payment, response) {
  const mishap = mishaps.get(payment.ref);
  mishaps.delete(payment.ref);
  requests.push({ ...payment, mishap });
  const answer = ({ receipt }) => response.end(JSON.stringify({ receipt }));

  if (mishap === 'unavailable') response.writeHead(503).end();
  else if (mishap === 'lands_late') response.on('close', () => setTimeout(() => commit(payment), LANDS_AFTER_MS));
  else if (mishap === 'answers_late') {
    const release = () => held.delete(payment.ref) && answer(commit(payment));
    held.set(payment.ref, release);
    response.on('close', release);
  } else {
    const entry = commit(payment);
    if (mishap === 'hangs_up') response.destroy();
    else if (mishap !== 'never_answers') answer(entry);
  }
  process.send({ kind: 'paying', ...payment });
}

const routes = {
  open(lines) {
    for (const { batch, mishap, ...line } of lines) {
      invoices.set(batch, [...(invoices.get(batch) ?? []), line]);
      if (mishap) mishaps.set(line.ref, mishap);
    }
  },
  count: ({ batch }) => invoices.get(batch).length,
  invoice: ({ batch, index }) => invoices.get(batch)[index],
  mandate(refs) {
    for (const ref of refs) mandates.add(ref);
  },
  release(refs) {
    for (const ref of refs) held.get(ref)?.();
  },
  find({ key, ref }) {
    process.send({ kind: 'asked', ref });
    const found = find(key);
    return found ? { happened: true, output: { receipt: found.receipt } } : { happened: false };
  },
  books: () => ({ commits, requests }),
};

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const body = await json(request).catch(() => undefined);
  if (body === undefined) response.destroy();
  else if (request.url === '/pay') pay(body, response);
  else response.end(JSON.stringify(routes[request.url.slice(1)](body) ?? null));
});
server.listen(0, '127.0.0.1', () => process.send({ url: `http://127.0.0.1:${server.address().port}` }));
process.on('disconnect', () => process.exit());
