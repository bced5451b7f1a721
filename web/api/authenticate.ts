import { identify, noteUse } from '../../client/tokens.ts';
import type { Token } from '../../core/tokens.ts';
import type { Db } from '../../store/tables.ts';
import { Failure } from './failure.ts';

const WRONG = { most: 20, withinMs: 60_000, senders: 10_000 };

function unauthenticated(message: string): Failure {
  return new Failure('unauthenticated', message, { 'WWW-Authenticate': 'Bearer realm="countersign"' });
}

/**
 * Gives the token of a request. Wrong ones are counted by the sender's address and by the token that they claim
 * to be: behind a proxy all senders have one address, and one with a stale token must not shut out the rest.
 */
export function authenticator(db: Db): (authorization: string | undefined, address: string) => Promise<Token> {
  const wrong = new Map<string, number>();
  let resetAt = 0;

  return async (authorization, address) => {
    const [, text] = /^Bearer +(\S+)$/i.exec(authorization ?? '') ?? [];
    if (text === undefined)
      throw unauthenticated('Send a token as "Authorization: Bearer TOKEN". `countersign tokens create` makes one.');
    const claimed = await identify(db, text);

    if (Date.now() >= resetAt) wrong.clear();
    const sender = claimed || wrong.size < WRONG.senders ? `${address} ${claimed?.token.id}` : 'the rest';
    const count = wrong.get(sender) ?? 0;
    if (count >= WRONG.most) {
      const seconds = String(Math.ceil((resetAt - Date.now()) / 1000));
      throw new Failure('rate_limited', `Too many wrong tokens. Try again in ${seconds} s.`, {
        'Retry-After': seconds,
      });
    }
    if (claimed?.genuine && claimed.token.status === 'active') {
      await noteUse(db, claimed.token);
      return claimed.token;
    }
    if (wrong.size === 0) resetAt = Date.now() + WRONG.withinMs;
    wrong.set(sender, count + 1);
    throw unauthenticated(
      claimed?.genuine
        ? `The token is ${claimed.token.status}. Ask for a new one.`
        : 'The token is wrong. Check that all of it was copied.',
    );
  };
}

/** For what the audit trail must put a name to. */
export function personOf({ person }: Token): string {
  if (person !== null) return person;
  throw new Failure('forbidden', 'This needs a token that is bound to a person. Make one with --person.');
}
