import type { Identifier, Node, Property, VariableDeclarator } from 'estree';
import { keyOf, type Tree } from './tree.ts';

// Destructuring that is no more than reading members, written as those reads.

type Plain = Property & { value: Identifier };

function plainProperties(pattern: Node | undefined): Plain[] {
  if (pattern?.type !== 'ObjectPattern') return [];
  const isPlain = (each: Node): boolean => keyOf(each) !== undefined && Object(each).value.type === 'Identifier';
  return pattern.properties.every(isPlain) ? (pattern.properties as Plain[]) : [];
}

function read(object: Node, { key, computed }: Property): Node {
  return { type: 'MemberExpression', object, property: key, computed } as Node;
}

/** The part of an expression that is evaluated before any other. */
function leftmost(node: Node): Node {
  if (node.type === 'BinaryExpression' || node.type === 'LogicalExpression') return leftmost(node.left);
  if (node.type === 'ConditionalExpression') return leftmost(node.test);
  if (node.type === 'MemberExpression') return leftmost(node.object);
  if (node.type === 'ChainExpression') return leftmost(node.expression);
  // `row.f()` has a `this`, and `f()` has none.
  return node.type === 'CallExpression' && node.callee.type === 'MemberExpression' ? leftmost(node.callee) : node;
}

/** For nodes of a tree, those that stand in their place. Each declarator becomes a declaration of its own. */
export function withoutDestructuring(tree: Tree): Map<Node, Node[]> {
  const replaced = new Map<Node, Node[]>();
  const changing = new Set<unknown>(tree.variables.filter((each) => !tree.isSteady(each)));
  for (const use of tree.globals) if (tree.isSet(use)) changing.add(use.name);

  function split(declarator: VariableDeclarator): VariableDeclarator[] {
    const { id, init } = declarator;
    const properties = plainProperties(id);
    const mayRepeat = init?.type === 'Identifier' && !changing.has(tree.variable(init) ?? init.name);
    if (!init || properties.length === 0 || (properties.length > 1 && !mayRepeat)) return [declarator];
    return properties.map((each) => ({ ...declarator, id: each.value, init: read(init, each) }) as VariableDeclarator);
  }

  for (const node of tree.nodes) {
    if (node.type === 'VariableDeclaration' && /^(BlockStatement|SwitchCase)$/.test(tree.parent(node).type)) {
      const declarators = node.declarations.flatMap(split);
      replaced.set(
        node,
        declarators.map((each) => ({ ...node, declarations: [each] })),
      );
    } else if (node.type === 'ArrowFunctionExpression' && node.params[0] && node.params.length === 1) {
      // The member is still read once, and before anything else happens.
      const [only, ...more] = plainProperties(node.params[0]);
      const first = leftmost(node.body);
      const uses = only && more.length === 0 ? tree.mentions(tree.variable(only.value)) : [];
      if (!only || uses.length !== 2 || !uses.includes(first as Identifier)) continue;
      replaced.set(node.params[0], [only.value]).set(first, [read(only.value, only)]);
    }
  }
  return replaced;
}
