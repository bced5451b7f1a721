export type Unit = 'ms' | 'MB' | 'bytes' | 'tokens' | 'count' | 'times' | '%';

export interface Figure {
  label: string;
  value: number;
  unit: Unit;
  /** The measurements of which `value` is the median or the largest. */
  samples?: number[];
}

type Bound = 'at most' | 'at least' | 'under' | 'over';

export interface Target extends Figure {
  bound: Bound;
  limit: number;
  met: boolean;
}

export interface Report {
  title: string;
  figures: Figure[];
  targets: Target[];
}

export function median(label: string, samples: number[], unit: Unit = 'ms'): Figure {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return { label, value: (Number(sorted[Math.floor(middle)]) + Number(sorted[Math.ceil(middle)])) / 2, unit, samples };
}

export function ratio(label: string, a: Figure, b: Figure): Figure {
  return { label, value: a.value / b.value, unit: 'times' };
}

/** A figure that is not a number meets no target. */
export function target(figure: Figure, bound: Bound, limit: number): Target {
  const { value } = figure;
  const met = { 'at most': value <= limit, 'at least': value >= limit, under: value < limit, over: value > limit };
  return { ...figure, bound, limit, met: met[bound] };
}

function amount(value: number, unit: Unit): string {
  const digits = unit === 'times' || unit === '%' || value < 10 ? 2 : value < 100 ? 1 : 0;
  const number = value.toLocaleString('en-US', { maximumFractionDigits: digits });
  return unit === 'count' ? number : unit === '%' ? `${number}%` : `${number} ${unit}`;
}

function row({ label, value, unit }: Figure, note: string): string {
  return `  ${label.padEnd(62)} ${amount(value, unit).padStart(18)}   ${note}`.trimEnd();
}

function spread({ samples = [], unit }: Figure): string {
  if (samples.length < 2) return '';
  return `${amount(Math.min(...samples), 'count')} to ${amount(Math.max(...samples), unit)} in ${samples.length} rounds`;
}

export function formatReport(name: string, { title, figures, targets }: Report): string {
  return [
    `${title} (${name})`,
    ...figures.map((figure) => row(figure, spread(figure))),
    ...targets.map((each) =>
      row(each, `${each.met ? 'met' : 'MISSED'}: ${each.bound} ${amount(each.limit, each.unit)}`),
    ),
  ].join('\n');
}
