import { Refusal } from './shop.ts';

/** Numbers, + - * / and brackets, to two decimals. */
export function calculate(expression: string): number {
  const tokens = expression.match(/\d+\.?\d*|\.\d+|\S/g) ?? [];
  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[0] ?? '') ? tokens.shift() : undefined;

  function factor(): number {
    if (take('-')) return -factor();
    if (take('+')) return factor();
    if (!take('(')) return Number(tokens.shift());
    const value = sum();
    return take(')') ? value : Number.NaN;
  }
  function term(): number {
    let value = factor();
    for (let sign = take('*', '/'); sign; sign = take('*', '/'))
      value = sign === '*' ? value * factor() : value / factor();
    return value;
  }
  function sum(): number {
    let value = term();
    for (let sign = take('+', '-'); sign; sign = take('+', '-')) value = sign === '+' ? value + term() : value - term();
    return value;
  }

  const value = sum();
  if (tokens.length === 0 && Number.isFinite(value)) return Number(value.toFixed(2));
  throw new Refusal('That has no value. Use numbers, + - * / and brackets, and do not divide by zero.');
}
