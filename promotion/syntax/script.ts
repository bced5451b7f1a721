import { SourceMap, type SourceMapPayload } from 'node:module';
import { type Options, transform } from 'sucrase';
import { interruptible, Refusal } from './refusal.ts';
import { span, Tree } from './tree.ts';

// These are the sandbox's wrapper and options: an identity must describe what ran.
const OPENING = "(async function () { 'use strict'; ";
const CLOSING = '\n})';
const OPTIONS: Options = { transforms: ['typescript'], disableESTransforms: true, keepUnusedImports: true };

/** Twice what a model may write, which leaves room for a loader's layout and for parameters. */
const LONGEST = 400_000;

/** Where a script's own text starts in the text of its tree. */
export const SCRIPT_START = OPENING.length;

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

function lineStarts(text: string): number[] {
  return [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
}

/** Finds where a character of the tree's text stood in `wrap(code)`, before the types were taken out. */
export function origins(code: string): (offset: number) => number {
  const options = { ...OPTIONS, filePath: 'script.ts', sourceMapOptions: { compiledFilename: 'script.js' } };
  const stripped = interruptible(() => transform(wrap(code), options));
  const map = new SourceMap(stripped.sourceMap as SourceMapPayload);
  const [before, after] = [lineStarts(wrap(code)), lineStarts(stripped.code)];
  const lines = new Uint32Array(stripped.code.length + 1);
  for (const [line, start] of after.entries()) lines.fill(line, start, after[line + 1]);
  return (offset) => {
    const line = lines[offset] ?? 0;
    const token = map.findEntry(line, offset - (after[line] ?? 0));
    if (!('originalLine' in token)) return offset;
    const within = offset - (after[token.generatedLine] ?? 0) - token.generatedColumn;
    return (before[token.originalLine] ?? 0) + token.originalColumn + within;
  };
}
