import { letterOf, type Row, rowsNamed, textOf, Unreadable } from './grid.ts';
import { filled, shown } from './header.ts';
import { unitIn } from './numbers.ts';
import type { TableOptions } from './options.ts';
import { totalsAmong } from './totals.ts';

/** A value with an unquoted delimiter, as in 1,234.50, pushes an empty last cell past the header, where it goes unseen. */
function checkShift(rows: Row[], { fields, cells }: Row): void {
  if (fields === undefined) return;
  const long = rows.find((row) => (row.fields ?? 0) > fields);
  const canEndEmpty = cells.length < fields || rows.some((row) => row.fields === fields && row.cells.length < fields);
  if (long === undefined || !canEndEmpty || !rows.some((row) => row.fields === fields)) return;
  throw new Unreadable(
    `Row ${shown(long)} has more cells than the header and the other rows, so its values may be in the wrong columns. ` +
      'Put quotes around cells that hold the delimiter, remove the delimiter at its end, or give skipRows.',
  );
}

function checkStart([first]: Row[], header: Row): void {
  const isUnit = (text: string): boolean => /^(%|\[\D+\]|\(\D+\))$/.test(text) || unitIn(text) === text;
  if (first === undefined || filled(header).length < 2 || !filled(first).map(textOf).every(isUnit)) return;
  throw new Unreadable(`Row ${shown(first)} looks like units. Give the option skipRows: [${first.number}].`);
}

function checkEnd(rows: Row[], header: Row, [total, ...others]: Row[]): void {
  if (total !== undefined) {
    const more = others.length > 0 ? `, like ${rowsNamed(others.map(({ number }) => number))}` : '';
    throw new Unreadable(
      `Row ${shown(total)} looks like a total${more}. Give the option ` +
        'lastRow, with the last row to read, and skipRows for any totals above that.',
    );
  }
  const half = filled(header).length / 2;
  const end = rows.findLastIndex((row) => filled(row).length > Math.max(1, half));
  const [last, next] = [rows[end], rows[end + 1]];
  if (last === undefined || next === undefined || half < 1) return;
  if (next.number > last.number + 1 || (filled(next).length === 1 && half > 1)) {
    throw new Unreadable(
      `Row ${shown(next)} looks like a note below the table. Give ` +
        `the option lastRow: ${last.number} to leave it out, or ${rows.at(-1)?.number} to read it.`,
    );
  }
}

/** The rows below the header that hold data. */
export function bodyOf(all: Row[], header: Row | undefined, options: TableOptions, notes: string[]): Row[] {
  const skipped = new Set(options.skipRows);
  const [after, last] = [header?.number ?? 0, options.lastRow ?? Number.POSITIVE_INFINITY];
  const wanted = all.filter(({ number }) => number > after && number <= last && !skipped.has(number));
  if (header === undefined) return wanted;

  const repeats = ({ cells }: Row): boolean =>
    cells.length > 1 &&
    cells.length === header.cells.length &&
    cells.every((cell, index) => textOf(cell) === textOf(header.cells[index]));
  const rows = wanted.filter((row) => !repeats(row));
  const note = (text: string, some: Row[]): void => {
    if (some.length > 0) notes.push(`${text}: ${rowsNamed(some.map(({ number }) => number))}.`);
  };
  const { fields = Number.POSITIVE_INFINITY } = header;
  const long = rows.find(({ cells }) => cells.length > fields);
  if (long !== undefined) {
    throw new Unreadable(
      `Row ${long.number} has a value in column ${letterOf(long.cells.length - 1)}, past the end of the header in ` +
        `row ${header.number}. Put quotes around cells that hold the delimiter, or give headerRow, delimiter or skipRows.`,
    );
  }
  checkShift(rows, header);
  const totals = totalsAmong(rows, header);
  if (options.headerRow === undefined) checkStart(rows, header);
  if (options.lastRow === undefined) checkEnd(rows, header, totals);

  const above = all.filter(({ number }) => number < after);
  const short = rows.filter((row) => row.fields !== undefined && row.fields < header.cells.length);
  note('Skipped above the header', above);
  note('Skipped as repeats of the header', wanted.filter(repeats));
  note('Shorter than the header, and filled with empty cells', short);
  note('Read, but like a total', totals);
  return rows;
}
