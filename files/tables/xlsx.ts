import { messageOf } from '../../core/errors.ts';
import { Grid, list, MOST, quote, type RawCell, type Row, rowsNamed, tidy, tooMany, Unreadable } from './grid.ts';
import { fold } from './header.ts';
import { builtInFormat, type NumberReader, numberReader } from './xlsx-formats.ts';
import { type Attributes, Parts } from './xlsx-parts.ts';

const MOST_SHEETS = 1000;
const MOST_STYLES = 100_000;

interface Sheet {
  name: string;
  path: string;
  hidden: boolean;
}

interface Workbook {
  parts: Parts;
  sheets: Sheet[];
  strings: string[];
  readerOf(style: number): NumberReader;
}

const isSet = (flag: string | undefined): boolean => flag === '1' || flag === 'true';

/** Characters that XML cannot hold are written as `_x000D_`. */
function cellText(text: string): string {
  return tidy(text.replace(/_x([\da-f]{4})_/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))));
}

async function readStrings(parts: Parts, path: string): Promise<string[]> {
  const strings: string[] = [];
  let runs = '';
  await parts.visit(path, {
    close(name, text, parent) {
      // rPh holds a guide to pronunciation, which is not part of the cell.
      if (name === 't' && parent !== 'rPh') runs += text;
      if (name !== 'si') return;
      if (strings.push(cellText(runs)) > MOST.cells) throw tooMany(MOST.cells, 'cell');
      runs = '';
    },
  });
  return strings;
}

/** The number format of each style. */
async function readFormats(parts: Parts, path: string): Promise<string[]> {
  const custom = new Map<string, string | undefined>();
  const ids: string[] = [];
  await parts.visit(path, {
    open(name, { numFmtId = '0', formatCode }, parent) {
      if (name === 'numFmt' && parent === 'numFmts') custom.set(numFmtId, formatCode);
      if (name === 'xf' && parent === 'cellXfs') ids.push(numFmtId);
      if (custom.size + ids.length > MOST_STYLES) throw tooMany(MOST_STYLES, 'style');
    },
  });
  return ids.map((id) => custom.get(id) ?? builtInFormat(Number(id)));
}

async function openWorkbook(bytes: Uint8Array): Promise<Workbook> {
  const parts = await Parts.open(bytes);
  const main = [...(await parts.relations('')).values()].find(({ type }) => type === 'officeDocument')?.path;
  const relations = main?.endsWith('.xml') ? await parts.relations(main) : new Map();
  const pathOf = (wanted: string): string | undefined =>
    [...relations.values()].find(({ type }) => type === wanted)?.path;
  if (main === undefined || pathOf('worksheet') === undefined) {
    throw new Unreadable('It is a zip file but no .xlsx workbook (.ods, .xlsb or .numbers?). Save it as .xlsx or CSV.');
  }
  const sheets: Sheet[] = [];
  let from1904 = false;
  await parts.visit(main, {
    open(name, attributes) {
      if (name === 'workbookPr') from1904 ||= isSet(attributes.date1904);
      const relation = relations.get(Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1]);
      if (name !== 'sheet' || relation?.type !== 'worksheet') return;
      const hidden = /hidden/i.test(attributes.state ?? '');
      sheets.push({ name: cellText(attributes.name ?? ''), path: relation.path, hidden });
      if (sheets.length > MOST_SHEETS) throw tooMany(MOST_SHEETS, 'sheet');
    },
  });
  const [stringsPath, stylesPath] = [pathOf('sharedStrings'), pathOf('styles')];
  const strings = stringsPath === undefined ? [] : await readStrings(parts, stringsPath);
  const formats = stylesPath === undefined ? [] : await readFormats(parts, stylesPath);
  const readers: NumberReader[] = [];
  const readerOf = (style: number) => (readers[style] ??= numberReader(formats[style] ?? 'General', from1904));
  return { parts, sheets, strings, readerOf };
}

/** A `<c>` element: its type and style, and what was inside it. */
interface StoredCell {
  attributes: Attributes;
  value?: string;
  formula?: string;
}

function cellOf({ attributes: { t: type = 'n', s: style }, value, formula }: StoredCell, book: Workbook): RawCell {
  const computed = type === 'str' ? value !== undefined : Boolean(value);
  if (formula !== undefined && !computed) return { kind: 'uncomputed', text: `=${formula}` };
  if (!value) return '';
  if (type === 'n') return book.readerOf(Number(style ?? 0))(value);
  if (type === 'b') return isSet(value) ? 'TRUE' : 'FALSE';
  if (type === 'd') return value.replace(/T00:00:00(\.0+)?Z?$/, '').replace('T', ' ');
  const text = type === 's' ? book.strings[Number(value)] : cellText(value);
  if (text === undefined) throw new Error('a cell refers to text that is missing');
  return text;
}

function columnOf(address: string): number {
  return (
    [...address.slice(0, 4).replace(/\d+/, '')].reduce((sum, letter) => 26 * sum + letter.charCodeAt(0) - 64, 0) - 1
  );
}

async function readSheet(book: Workbook, sheet: Sheet, { glance = false } = {}): Promise<Grid> {
  const grid = new Grid();
  const hidden: number[] = [];
  const merged: string[] = [];
  let row: Row = { number: 0, cells: [] };
  let cell: StoredCell = { attributes: {} };
  let column = -1;
  let rowHidden = false;
  await book.parts.visit(sheet.path, {
    done: () => glance && grid.rows.length > 0,
    open(name, attributes, parent) {
      if (name === 'row' && parent === 'sheetData') {
        row = { number: Number(attributes.r) || row.number + 1, cells: [] };
        [column, rowHidden] = [-1, isSet(attributes.hidden)];
      } else if (name === 'c' && parent === 'row') {
        cell = { attributes };
        column = attributes.r === undefined ? column + 1 : columnOf(attributes.r);
      } else if (name === 'mergeCell' && !/^[A-Z]+(\d+):[A-Z]+\1$/.test(attributes.ref ?? '')) {
        if (merged.length < MOST.rows) merged.push(quote(attributes.ref ?? ''));
      }
    },
    close(name, text, parent) {
      if (name === 'v' || (name === 't' && parent !== 'rPh')) cell.value = (cell.value ?? '') + text;
      else if (name === 'f') cell.formula = text;
      else if (name === 'c' && parent === 'row') {
        const value = cellOf(cell, book);
        if (value === '') return;
        if (column >= MOST.columns) throw tooMany(MOST.columns, 'column');
        while (row.cells.length < column) row.cells.push('');
        row.cells[column] = value;
      } else if (name === 'row' && parent === 'sheetData') {
        if (rowHidden && row.cells.length > 0) hidden.push(row.number);
        grid.add(row);
      }
    },
  });
  if (hidden.length > 0)
    grid.notes.push(`Hidden or filtered out in the sheet, and read all the same: ${rowsNamed(hidden)}.`);
  if (merged.length > 0) grid.notes.push(`Merged down, so only the first row has the value: ${list(merged)}.`);
  return grid;
}

async function chooseSheet(book: Workbook, wanted: string | number | undefined): Promise<Sheet> {
  const names = (sheets: Sheet[]): string =>
    list(
      sheets.map(({ name }) => quote(name)),
      50,
    );
  if (wanted !== undefined) {
    const sheet =
      typeof wanted === 'number'
        ? book.sheets[wanted - 1]
        : book.sheets.find(({ name }) => fold(name) === fold(wanted));
    if (sheet !== undefined) return sheet;
    throw new Unreadable(`It has no sheet ${quote(String(wanted))}. Its sheets are ${names(book.sheets)}.`);
  }
  const used: Sheet[] = [];
  for (const sheet of book.sheets.filter(({ hidden }) => !hidden)) {
    if ((await readSheet(book, sheet, { glance: true })).rows.length > 0) used.push(sheet);
  }
  if (used.length > 1) throw new Unreadable(`It has several sheets: ${names(used)}. Give the option sheet.`);
  if (used[0] === undefined) throw new Unreadable(`It is empty, unless a sheet is hidden: ${names(book.sheets)}.`);
  return used[0];
}

export async function readXlsx(bytes: Uint8Array, sheet: string | number | undefined): Promise<Grid> {
  try {
    const book = await openWorkbook(bytes);
    return await readSheet(book, await chooseSheet(book, sheet));
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    throw new Unreadable(`The workbook is damaged (${messageOf(error)}). Open it in a spreadsheet and save it again.`);
  }
}
