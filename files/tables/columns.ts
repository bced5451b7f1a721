import { toDate } from './dates.ts';
import { list, quote, type RawCell, type Row, textOf, Unreadable } from './grid.ts';
import { type Column, fold } from './header.ts';
import { type Figure, figureOf, toMinor, toNumber } from './numbers.ts';
import type { ColumnType, TableOptions } from './options.ts';

export type Cell = string | number | boolean | null;

export interface TypedColumn extends Column {
  read(row: Row): Cell;
}

const BOOLEANS = new Map([
  ...['true', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'n', '0'].map((word) => [word, false] as const),
]);

function find(columns: Column[], name: string): Column {
  const exact = columns.find((column) => column.name === name);
  const [only, second] = exact ? [exact] : columns.filter((column) => fold(column.name) === fold(name));
  if (only !== undefined && second === undefined) return only;
  const names = columns.map((column) => quote(column.name));
  throw new Unreadable(`It has no column ${quote(name)}. Its columns are ${list(names, 50)}.`);
}

function converter(type: ColumnType, columns: Column[]): (cell: RawCell, row: Row) => Cell {
  let firstUnit: string | undefined;
  /** The number that is returned has no currency, so a column must not mix them unless the caller knows. */
  const inOneCurrency = (figure: Figure): Figure => {
    firstUnit ??= figure.unit;
    if (figure.unit === undefined || figure.unit === firstUnit) return figure;
    throw new Unreadable(
      `is in ${figure.unit}, and a row above in ${firstUnit}. Read it as minor with a currencyColumn, or as text`,
    );
  };
  switch (type.type) {
    case 'text':
      return textOf;
    case 'number':
      return (cell) => toNumber(inOneCurrency(figureOf(cell, type.decimal)));
    case 'minor': {
      const index = type.currencyColumn === undefined ? undefined : find(columns, type.currencyColumn).index;
      return (cell, row) => {
        const currency = (index === undefined ? type.currency : textOf(row.cells[index]))?.toUpperCase();
        const figure = figureOf(cell, type.decimal);
        if (textOf(cell).includes('%')) throw new Unreadable('is a percentage, not an amount');
        return toMinor(currency === undefined ? inOneCurrency(figure) : figure, currency, type.round);
      };
    }
    case 'boolean':
      return (cell) => {
        const value = BOOLEANS.get(textOf(cell).toLowerCase());
        if (value === undefined) throw new Unreadable('is not true, false, yes, no, 1 or 0');
        return value;
      };
    default:
      return (cell) => toDate(textOf(cell), type);
  }
}

function reader({ name, index }: Column, type: ColumnType, columns: Column[]): (row: Row) => Cell {
  const convert = converter(type, columns);
  return (row) => {
    const cell = row.cells[index];
    if (!cell) return type.type === 'text' ? '' : null;
    try {
      if (typeof cell === 'string' || cell.kind !== 'uncomputed') return convert(cell, row);
      throw new Unreadable(
        'is a formula with no saved result. Open the file in a spreadsheet and save it, or leave the cell out with ' +
          'onlyColumns, lastRow or skipRows',
      );
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      throw new Unreadable(`Row ${row.number}, column ${quote(name)}: ${quote(textOf(cell))} ${error.message}.`);
    }
  };
}

/** A column that the caller names is found whatever its case and spacing, and goes by the caller's spelling. */
export function typeColumns(columns: Column[], options: TableOptions): TypedColumn[] {
  const asked = new Map<Column, [string, ColumnType]>();
  for (const [name, type] of Object.entries(options.columns)) {
    const column = find(columns, name);
    if (asked.has(column)) throw new Unreadable(`The option columns names ${quote(column.name)} twice.`);
    asked.set(column, [name, type]);
  }
  return columns
    .filter((column) => asked.has(column) || !options.onlyColumns)
    .map((column) => {
      const [name, type] = asked.get(column) ?? [column.name, { type: 'text' }];
      return { name, index: column.index, read: reader({ ...column, name }, type, columns) };
    });
}
