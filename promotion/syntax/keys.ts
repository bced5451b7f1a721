import type { Node } from 'estree';
import { dictionaries } from './dictionaries.ts';
import { Flow, type Part } from './flow.ts';
import { strays } from './strays.ts';
import { keyOf, type Tree, textOf } from './tree.ts';

/** Built-ins that take a key, a list of keys or a pattern, and which argument that is. */
const KEY_ARGUMENT = new Map([
  ['RegExp', [0, 1]],
  ['JSON.stringify', [1]],
  ['JSON.parse', [1]],
  ...['hasOwn', 'defineProperty', 'getOwnPropertyDescriptor'].map((name) => [`Object.${name}`, [1]] as const),
  ...['get', 'set', 'has', 'deleteProperty', 'defineProperty', 'getOwnPropertyDescriptor'].map(
    (name) => [`Reflect.${name}`, [1]] as const,
  ),
] as [string, number[]][]);
const TAKES_KEY = /^(hasOwnProperty|propertyIsEnumerable|at|match|matchAll|search)$/;
const EQUALS = /^[=!]=/;

function isTypeof(node: Node): boolean {
  return node.type === 'UnaryExpression' && node.operator === 'typeof';
}

function keysIn(tree: Tree, node: Node): (Node | null | undefined)[] {
  if ('computed' in node) {
    return node.computed && keyOf(node) === undefined
      ? [node.type === 'MemberExpression' ? node.property : node.key]
      : [];
  }
  if (node.type === 'SwitchStatement') return isTypeof(node.discriminant) ? node.cases.map(({ test }) => test) : [];
  if (node.type === 'ImportExpression') return [node.source];
  if (node.type === 'BinaryExpression') {
    if (node.operator === 'in') return [node.left];
    if (!EQUALS.test(node.operator)) return [];
    return [isTypeof(node.left) ? node.right : null, isTypeof(node.right) ? node.left : null];
  }
  if (node.type !== 'CallExpression' && node.type !== 'NewExpression') return [];
  const { callee, arguments: given } = node;
  const positions = KEY_ARGUMENT.get(tree.globalName(callee) ?? '');
  if (positions) return positions.map((position) => given[position]);
  if (callee.type !== 'MemberExpression') return [];
  const method = keyOf(callee) ?? '';
  if (TAKES_KEY.test(method)) return [given[0]];
  return method === 'call' && TAKES_KEY.test(keyOf(callee.object) ?? '') ? [given[1]] : [];
}

/** A key that is written out where it is used, such as `"price"` or `rows.length - 1`. */
function isPlain(key: Node): boolean {
  if (key.type === 'UnaryExpression') return isPlain(key.argument);
  if (key.type === 'BinaryExpression') return isPlain(key.left) && isPlain(key.right);
  return key.type === 'Literal' || textOf(key) !== undefined || keyOf(key) === 'length';
}

/** Whether the names of properties or types become values here, or values become names. */
function handlesNames(tree: Tree, node: Node, data: Set<Node>): boolean {
  const parent = tree.parent(node);
  if (node.type === 'ForInStatement') return !data.has(node.right);
  if (isTypeof(node)) return parent.type !== 'SwitchStatement' && !EQUALS.test(Object(parent).operator ?? '');
  if (node.type !== 'Identifier' || !/^(Object|Reflect|Proxy)$/.test(tree.globalName(node) ?? '')) return false;
  const [method, call] = [keyOf(parent) ?? '', tree.parent(parent)];
  if (call.type !== 'CallExpression' || call.callee !== parent) return true;
  if (/^(keys|entries)$/.test(method)) return !call.arguments.every((each) => data.has(each));
  return !/^(values|assign|freeze|is)$/.test(method);
}

/** Whether this is `tools` or `propose`, and the tool that is taken from it is not named on the spot. */
function hidesTool(tree: Tree, use: Node & { name: string }): boolean {
  if (use.name !== 'tools' && use.name !== 'propose') return false;
  const parent = tree.parent(use);
  const pattern = parent.type === 'VariableDeclarator' ? parent.id : undefined;
  return (pattern?.type === 'ObjectPattern' ? pattern.properties : [parent]).some((each) => keyOf(each) === undefined);
}

/** The literals that may become or choose the name of a property, a tool or a type, or a regular expression. */
export function keyLiterals(tree: Tree): Set<Node> {
  const data = dictionaries(tree);
  const keys = tree.nodes.flatMap((node) => keysIn(tree, node).flatMap((key) => key ?? []));
  const names = keys.filter((key) => !data.has(Object(tree.parent(key)).object));
  const choosesTool = [...tree.globals].some((use) => hidesTool(tree, use));
  const isOpen = choosesTool || !names.every(isPlain) || tree.nodes.some((node) => handlesNames(tree, node, data));

  const wanted = (isOpen ? keys : names).map((key): [Node, Part] => [key, 'value']);
  for (const node of tree.nodes) {
    if (node.type !== 'CallExpression' || tree.globalName(node.callee) !== 'Object.fromEntries') continue;
    for (const pairs of node.arguments) wanted.push([pairs, 'first']);
  }
  const literals = tree.nodes.filter(({ type }) => type === 'Literal' || type.startsWith('Template'));
  const found = new Flow(tree).literalsOf(wanted) ?? new Set(literals);
  if (!isOpen) return found;

  // A text can choose a key without becoming it, as in `header.indexOf("net")`, so here each must be shown harmless.
  const others = literals.filter((node) => node.type !== 'Literal' || typeof node.value !== 'number');
  const texts = others.filter((node) => node.type !== 'Literal' || typeof node.value === 'string');
  return new Set([...found, ...(choosesTool ? others : strays(tree, texts))]);
}
