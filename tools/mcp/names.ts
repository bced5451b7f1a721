import { createHash } from 'node:crypto';

const LONGEST = 64;
const HASH_LENGTH = 8;

/**
 * The name itself if the model's API takes it, or else a likeness that ends in its hash. It depends on no other
 * name, so a server's new tool cannot take over the name, and with it the keys and approvals, of an old one.
 */
export function fitted(name: string, unfit: RegExp = /[^\w-]/g): string {
  const likeness = name.replace(unfit, '_');
  if (likeness === name && name !== '' && name.length <= LONGEST) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_LENGTH);
  return `${likeness.slice(0, LONGEST - HASH_LENGTH - 1)}_${hash}`;
}
