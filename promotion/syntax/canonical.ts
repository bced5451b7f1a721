import type { Variable } from 'eslint-scope';
import type { Node } from 'estree';
import { withoutDestructuring } from './destructuring.ts';
import type { Slot } from './slots.ts';
import { isNode, isRedundantStrict, keyOf, type Tree, textOf } from './tree.ts';

const SPELLING = new Set(['type', 'start', 'end', 'range', 'raw', 'shorthand', 'directive']);

/** Loaders add and drop the braces around a lone statement. */
function unbraced(node: Node, parent: Node): Node {
  if (node.type !== 'BlockStatement' || !/^(If|For|ForIn|ForOf|While|DoWhile)Statement$/.test(parent.type)) return node;
  const [only, ...more] = node.body.filter(({ type }) => type !== 'EmptyStatement');
  return only && more.length === 0 && !only.type.endsWith('Declaration') ? only : node;
}

/** Loaders also print `a && (b && c)` as `a && b && c`, which does the same. */
function operands(node: Node, operator: string, found: Node[] = []): Node[] {
  if (node.type === 'LogicalExpression' && node.operator === operator) {
    operands(node.left, operator, found);
    operands(node.right, operator, found);
  } else found.push(node);
  return found;
}

/** Writes a tree without its spelling: slots as their types, and variables as numbers, but for the `visible` ones. */
export function canonicalText(tree: Tree, slots: Slot[], visible: Set<Variable>): string {
  const types = new Map(slots.map(({ node, type }) => [node, type]));
  const numbers = new Map<unknown, number>();
  const replaced = withoutDestructuring(tree);
  const out: unknown[] = [];

  function numberOf(binding: unknown): number {
    if (!numbers.has(binding)) numbers.set(binding, numbers.size);
    return numbers.get(binding) ?? 0;
  }

  function leaf(node: Node): unknown[] | undefined {
    if (types.has(node)) return ['slot', types.get(node)];
    const variable = tree.variable(node);
    if (variable) {
      return [
        'local',
        numberOf(variable),
        numberOf(tree.declared(node) ?? variable),
        visible.has(variable) && variable.name,
      ];
    }
    const parent = tree.parent(node);
    if (node.type === 'Identifier' && 'label' in parent && parent.label === node) {
      const isTarget = (outer: Node): boolean => outer.type === 'LabeledStatement' && outer.label.name === node.name;
      return ['label', numberOf(tree.around(node, isTarget))];
    }
    const isVoid = node.type === 'UnaryExpression' && node.operator === 'void' && node.argument.type === 'Literal';
    if (isVoid || tree.globalName(node) === 'undefined') return ['undefined'];
    if (node.type === 'TemplateElement') {
      return ['text', tree.parent(parent).type === 'TaggedTemplateExpression' ? node.value.raw : node.value.cooked];
    }
    const text = parent.type === 'TaggedTemplateExpression' && parent.quasi === node ? undefined : textOf(node);
    if (text !== undefined) return ['string', text];
    if (node.type !== 'Literal') return undefined;
    if ('regex' in node) return ['regex', node.regex.pattern, [...node.regex.flags].sort().join('')];
    return [typeof node.value, String(node.value)];
  }

  function fieldsOf(node: Node): Record<string, unknown> {
    if (node.type === 'LogicalExpression') return { operator: node.operator, operands: operands(node, node.operator) };
    const key = keyOf(node);
    if (key === undefined) return { ...node };
    if (node.type === 'MemberExpression') return { ...node, property: key, computed: false };
    // Only `__proto__: value`, spelt just so, sets an object's prototype.
    const isOwn = key === '__proto__' && node.type === 'Property' && (node.computed || node.shorthand);
    return { ...node, key, computed: isOwn && tree.parent(node).type === 'ObjectExpression' };
  }

  function write(value: unknown): void {
    if (Array.isArray(value)) {
      const items = value
        .filter((item) => !isNode(item) || (item.type !== 'EmptyStatement' && !isRedundantStrict(item)))
        .flatMap((item) => replaced.get(item) ?? [item]);
      out.push(['list', items.length]);
      for (const item of items) write(item);
    } else if (isNode(value)) {
      const node = replaced.get(value)?.[0] ?? unbraced(value, tree.parent(value));
      const whole = leaf(node);
      const fields = whole ? {} : fieldsOf(node);
      const names = Object.keys(fields).filter(
        (name) => !SPELLING.has(name) && fields[name] !== false && fields[name] != null,
      );
      out.push(whole ?? [node.type, ...names.sort()]);
      for (const name of names) write(fields[name]);
    } else out.push(value);
  }

  write(tree.program);
  return JSON.stringify(out);
}
