import { letterOf, quote, type RawCell, type Row, textOf, Unreadable } from './grid.ts';

export const SEARCHED_ROWS = 50;

/** Whether a cell could name a column: it is no number or date, though it may be a year. */
export function isLabel(cell: RawCell): boolean {
  const text = textOf(cell).slice(0, 100);
  return !/\d/.test(text) || /^(19|20)\d\d$/.test(text) || /[^\d\s\p{Sc}.,:/'()%+T-]|^T/u.test(text);
}

function nameOf(cell: RawCell | undefined): string {
  return textOf(cell)
    .replace(/[\u200b\ufeff]/g, '')
    .replace(/\s+/g, ' ')
    .trim()
    .normalize();
}

export function fold(name: string): string {
  return nameOf(name).toLowerCase().replace(/[ _]/g, '');
}

export function holdsNames(row: Row, wanted: string[]): boolean {
  const names = new Set(row.cells.map((cell) => fold(textOf(cell))));
  return wanted.every((name) => names.has(fold(name)));
}

export function filled(row: Row): RawCell[] {
  return row.cells.filter(Boolean);
}

/** A row's number and its first words. */
export function shown(row: Row): string {
  return `${row.number} (${quote(filled(row).map(textOf).join(', '))})`;
}

function eitherOf(one: Row, other: Row): Unreadable {
  return new Unreadable(`The header could be row ${shown(one)} or row ${shown(other)}. Give the option headerRow.`);
}

/** A title, a comment, or a line such as "Period:, March". */
function isPreamble(row: Row): boolean {
  const cells = filled(row).map(textOf);
  return cells.length === 1 || /^# \S/.test(cells[0] ?? '') || (cells.length === 2 && /:$/.test(cells[0] ?? ''));
}

/** In one column, only a blank row can set a title apart, and it may as well be a blank row below the header. */
function headerOfList([first, second, third]: [Row, ...Row[]]): Row {
  const apart = second !== undefined && second.number > first.number + 1 && third?.number === second.number + 1;
  if (apart && filled(second).every(isLabel)) throw eitherOf(first, second);
  return first;
}

function headerByShape(rows: [Row, ...Row[]]): Row {
  const start = rows.findIndex((row) => !isPreamble(row));
  const candidate = rows[start];
  if (candidate === undefined) return headerOfList(rows);
  const below = rows.slice(start + 1);
  if (start > 0 && below.filter(isPreamble).length > below.length / 2) throw eitherOf(rows[0], candidate);

  let [widest, previous] = [filled(candidate).length, candidate];
  for (const row of below) {
    const cells = filled(row);
    if (cells.length > widest && cells.every(isLabel) && row !== rows.at(-1)) {
      if (row.number > previous.number + 1 && cells.length > widest + 1) return row;
      throw eitherOf(candidate, row);
    }
    [widest, previous] = [Math.max(widest, cells.length), row];
  }
  return candidate;
}

/** The names that the caller asked for are the best evidence. Without them, it goes by the shape of the rows. */
export function findHeader(all: [Row, ...Row[]], wanted: string[]): Row {
  const rows = all.slice(0, SEARCHED_ROWS) as [Row, ...Row[]];
  // One name alone may also stand in a title or a summary.
  const named = wanted.length > 0 ? rows.filter((row) => holdsNames(row, wanted)) : [];
  const [widest] = named.sort((a, b) => filled(b).length - filled(a).length);
  if (widest !== undefined) return widest;

  const header = headerByShape(rows);
  if (filled(header).every(isLabel)) return header;
  throw new Unreadable(
    `The header seems to be missing: row ${shown(header)} holds numbers or dates. Give the option headerRow: its ` +
      'number, or 0 if there is none.',
  );
}

export interface Column {
  name: string;
  index: number;
}

/** Drops columns with neither name nor values. Namesakes all get their letter, so that none is taken by mistake. */
export function columnsOf(header: RawCell[], body: Row[], notes: string[]): Column[] {
  const names = Array.from(header, nameOf);
  for (const { cells } of body) {
    for (let index = 0; index < cells.length; index++) {
      if (names[index] || !cells[index]) continue;
      names[index] = letterOf(index);
      if (header.length > 0) notes.push(`Column ${letterOf(index)} has values and no name, so it goes by its letter.`);
    }
  }
  const taken = new Set(names);
  return names.flatMap((given, index) => {
    if (!given) return [];
    if (names.indexOf(given) === names.lastIndexOf(given)) return { name: given, index };
    let name = given;
    while (taken.has(name)) name += ` (${letterOf(index)})`;
    taken.add(name);
    notes.push(`Several columns are named ${quote(given)}. This one is ${quote(name)}.`);
    return { name, index };
  });
}
