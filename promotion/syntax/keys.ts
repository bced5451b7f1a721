import type { Variable } from 'eslint-scope';
import type { Node } from 'estree';
import { Flow, type Part } from './flow.ts';
import { isFunction, keyOf, type Tree } from './tree.ts';

/** Built-ins that take a key, a list of keys or a pattern, and which argument that is. */
const KEY_ARGUMENT = new Map([
  ['RegExp', [0, 1]],
  ['JSON.stringify', [1]],
  ...['hasOwn', 'defineProperty', 'getOwnPropertyDescriptor'].map((name) => [`Object.${name}`, [1]] as const),
  ...['get', 'set', 'has', 'deleteProperty', 'defineProperty', 'getOwnPropertyDescriptor'].map(
    (name) => [`Reflect.${name}`, [1]] as const,
  ),
] as [string, number[]][]);
const TAKES_KEY = /^(hasOwnProperty|propertyIsEnumerable|at)$/;
const LISTS_KEYS = /^(Object\.(keys|getOwnPropertyNames)|Reflect\.ownKeys)$/;
const SEARCHES = /^(includes|indexOf|has|startsWith|endsWith)$/;

/** The places where an item of a list gets a name: in a loop, or in a callback. */
function itemsOf(tree: Tree, list: Node): Node[] {
  const parent = tree.parent(list);
  if (parent.type === 'ForOfStatement') return [loopTarget(parent.left)];
  const call = tree.parent(parent);
  const callback = parent.type === 'MemberExpression' && call.type === 'CallExpression' ? call.arguments[0] : undefined;
  return callback && isFunction(callback) ? callback.params.slice(0, 1) : [];
}

function loopTarget(left: Node): Node {
  return left.type === 'VariableDeclaration' ? (left.declarations[0]?.id ?? left) : left;
}

/** Expressions whose value is the name of a type or of a property, or a list of such names. */
function names(tree: Tree): Set<Node> {
  const found = new Set<Node>();
  const seen = new Set<Variable | undefined>();
  const bind = (target: Node | null | undefined): void => {
    const variable = target ? tree.variable(target) : undefined;
    if (!seen.has(variable)) for (const mention of tree.mentions(variable)) found.add(mention);
    seen.add(variable);
  };
  for (const node of tree.nodes) {
    const called = node.type === 'CallExpression' ? tree.globalName(node.callee) : undefined;
    if ((node.type === 'UnaryExpression' && node.operator === 'typeof') || LISTS_KEYS.test(called ?? ''))
      found.add(node);
    if (node.type === 'ForInStatement') bind(loopTarget(node.left));
    if (called !== 'Object.entries') continue;
    for (const entry of itemsOf(tree, node)) if (entry.type === 'ArrayPattern') bind(entry.elements[0]);
  }
  for (const node of found) {
    const parent = tree.parent(node);
    if (parent.type === 'VariableDeclarator' && parent.init === node) bind(parent.id);
    for (const item of itemsOf(tree, node)) bind(item);
  }
  return found;
}

function keysIn(tree: Tree, node: Node, named: Set<Node>): (Node | null | undefined)[] {
  if ('computed' in node) {
    return node.computed && keyOf(node) === undefined
      ? [node.type === 'MemberExpression' ? node.property : node.key]
      : [];
  }
  if (node.type === 'SwitchStatement') return named.has(node.discriminant) ? node.cases.map(({ test }) => test) : [];
  if (node.type === 'ImportExpression') return [node.source];
  if (node.type === 'BinaryExpression') {
    if (node.operator === 'in') return [node.left];
    if (!/^[=!]=/.test(node.operator)) return [];
    return [named.has(node.left) ? node.right : null, named.has(node.right) ? node.left : null];
  }
  if (node.type !== 'CallExpression' && node.type !== 'NewExpression') return [];
  const { callee, arguments: given } = node;
  const positions = KEY_ARGUMENT.get(tree.globalName(callee) ?? '');
  if (positions) return positions.map((position) => given[position]);
  if (callee.type !== 'MemberExpression') return [];
  const method = keyOf(callee) ?? '';
  if (TAKES_KEY.test(method)) return [given[0]];
  if (method === 'call' && TAKES_KEY.test(keyOf(callee.object) ?? '')) return [given[1]];
  if (!SEARCHES.test(method) || given[0] === undefined) return [];
  return [named.has(callee.object) ? given[0] : null, named.has(given[0]) ? callee.object : null];
}

/** The literals that may become the name of a property, a tool or a type, or a regular expression. */
export function keyLiterals(tree: Tree): Set<Node> {
  const named = names(tree);
  const keys = tree.nodes.flatMap((node): [Node, Part][] => {
    if (node.type === 'CallExpression' && tree.globalName(node.callee) === 'Object.fromEntries') {
      return node.arguments.map((pairs) => [pairs, 'first']);
    }
    return keysIn(tree, node, named).flatMap((key) => (key ? [[key, 'value']] : []));
  });
  return new Flow(tree).literalsOf(keys);
}
