import type { Node } from 'estree';
import { isScript, keyOf, type Tree } from './tree.ts';

function isSame(tree: Tree, a: Node, b: Node): boolean {
  if (a === b) return true;
  if (a.type !== 'MemberExpression' || b.type !== 'MemberExpression') {
    return tree.variable(a) !== undefined && tree.variable(a) === tree.variable(b);
  }
  return keyOf(a) !== undefined && keyOf(a) === keyOf(b) && isSame(tree, a.object, b.object);
}

/** Whether a value is only listed, printed, or made part of the script's result. */
function isShown(tree: Tree, use: Node): boolean {
  const parent = tree.parent(use);
  if (parent.type === 'ReturnStatement') return isScript(tree.functionAround(parent));
  if (parent.type === 'ForInStatement') return parent.right === use;
  if (parent.type === 'CallExpression') {
    return /^(console\.|Object\.(keys|values|entries)$)/.test(tree.globalName(parent.callee) ?? '');
  }
  return /^(Property|ObjectExpression)$/.test(parent.type) && isShown(tree, parent);
}

/**
 * The mentions of objects whose keys are data, as in `totals[row.vendor] += row.cents`. Such an object starts empty, is
 * written and read by one and the same key, and goes nowhere that its keys could be taken for the names of fields.
 */
export function dictionaries(tree: Tree): Set<Node> {
  return new Set(
    tree.nodes.flatMap((node) => {
      if (node.type !== 'VariableDeclarator' || node.init?.type !== 'ObjectExpression') return [];
      if (node.init.properties.length > 0) return [];
      const uses = tree.mentions(tree.variable(node.id)).filter((use) => use !== node.id);
      let key: Node | undefined;
      const fits = (use: Node): boolean => {
        const parent = tree.parent(use);
        if (parent.type !== 'MemberExpression' || parent.object !== use) return isShown(tree, use);
        key ??= parent.property;
        return parent.computed && keyOf(parent) === undefined && isSame(tree, key, parent.property);
      };
      return uses.every(fits) ? uses : [];
    }),
  );
}
