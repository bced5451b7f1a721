import { type Options, transform } from 'sucrase';
import { interruptible, Refusal } from './refusal.ts';
import { span, Tree } from './tree.ts';

// These are the sandbox's wrapper and options: an identity must describe what ran.
const OPENING = "(async function () { 'use strict'; ";
const CLOSING = '\n})';
export const OPTIONS: Options = { transforms: ['typescript'], disableESTransforms: true, keepUnusedImports: true };

/** Twice what a model may write, which leaves room for a loader's layout and for parameters. */
const LONGEST = 400_000;

export function wrap(code: string): string {
  return `${OPENING}${code}${CLOSING}`;
}

export function unwrap(text: string): string {
  return text.slice(OPENING.length, -CLOSING.length);
}

export function checkLength(code: string): void {
  if (code.length > LONGEST) throw new Refusal(`It is longer than ${LONGEST} characters.`);
}

/** The tree of a script as the sandbox runs it: in a function, and without its types. */
export function parseScript(code: string): Tree {
  checkLength(code);
  const tree = new Tree(interruptible(() => transform(wrap(code), OPTIONS).code));
  const [statement] = tree.program.body;
  const whole = statement?.type === 'ExpressionStatement' ? statement.expression : undefined;
  if (whole?.type !== 'FunctionExpression' || span(whole)[1] !== tree.text.length - 1) {
    throw new Refusal('It closes a brace that it did not open.');
  }
  return tree;
}
