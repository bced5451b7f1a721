import { pipeline } from 'node:stream/promises';
import { CsvError, type Options, Parser } from 'csv-parse';
import { Grid, inSlices, MOST, type Row, tidy, tooMany, Unreadable } from './grid.ts';
import { isLabel } from './header.ts';

const DELIMITERS = [',', ';', '\t', '|'];
/** Text never holds it. */
const NO_DELIMITER = '\0';
const SAMPLE = { characters: 65_536, rows: 100 };
/** The size of a sheet. A spreadsheet can pad its export with empty fields and rows up to this. */
const SHEET = { columns: 16_384, rows: 1_048_576 };

/** `="007"` is how exports keep a spreadsheet from dropping the zeros. */
function cellOf(field: string): string {
  return tidy(field.startsWith('="') ? field.replace(/^="([^"]*)"$/, '$1') : field);
}

async function split(text: string, options: Options, onRow: (row: Row) => void): Promise<void> {
  let allFields = 0;
  const parser: Parser & { state?: object } = new Parser({
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    skip_empty_lines: true,
    trim: true,
    ignore_last_delimiters: SHEET.columns + 1,
    ...options,
    on_record: (fields, { records, empty_lines }) => {
      if (fields.length > SHEET.columns) throw tooMany(MOST.columns, 'column');
      if (records > SHEET.rows) throw tooMany(MOST.rows, 'row');
      allFields += fields.length;
      if (allFields > 2 * MOST.cells) throw tooMany(MOST.cells, 'cell');
      // The parser builds and discards an error for each row unlike the first. Under a title, that doubles the time.
      Object.assign(parser.state ?? {}, { expectedRecordLength: fields.length });
      onRow({ number: records + empty_lines, cells: fields.map(cellOf), fields: fields.length });
      return null;
    },
  });
  await pipeline(inSlices([Buffer.from(text)]), parser.resume());
}

interface Trial {
  delimiter: string;
  /** The rows that it splits. */
  rows: string[][];
  /** The commonest number of fields among them. */
  width: number;
}

async function tryDelimiter(sample: string, delimiter: string): Promise<Trial> {
  const all: string[][] = [];
  // The sample may end inside a quoted cell.
  const options = { delimiter, relax_quotes: true, skip_records_with_error: true };
  await split(sample, options, ({ cells }) => {
    if (all.length < SAMPLE.rows) all.push(cells as string[]);
  });
  const rows = all.filter((cells) => cells.length > 1);
  const first = all.indexOf(rows[0] ?? []);
  // A mark in a few cells of a single column is no delimiter.
  const stray = first > 0 && (rows.length < 2 || 2 * rows.length < all.length - first);
  const often = (width: number): number => rows.filter((cells) => cells.length === width).length;
  const [width = 0] = rows.map((cells) => cells.length).sort((a, b) => often(b) - often(a) || b - a);
  return { delimiter, rows: stray ? [] : rows, width };
}

/** Decimal commas split rows as evenly as a delimiter does. But only the delimiter splits the header, and cleanly. */
async function findDelimiter(text: string): Promise<string> {
  const sample = text.trimStart().slice(0, SAMPLE.characters);
  const trials: Trial[] = [];
  for (const delimiter of DELIMITERS)
    if (sample.includes(delimiter)) trials.push(await tryDelimiter(sample, delimiter));
  const most = Math.max(1, ...trials.map(({ rows }) => rows.length));
  const likely = trials.filter(({ rows }) => rows.length >= 0.6 * most);
  const isName = (cell: string): boolean => isLabel(cell) && !likely.some(({ delimiter }) => cell.includes(delimiter));
  const headed = likely.filter(({ rows, width }) => rows.some((cells) => cells.length >= width && cells.every(isName)));
  const [best, rival] = (headed.length > 0 ? headed : likely).sort((a, b) => b.width - a.width);
  if (best === undefined) return NO_DELIMITER;
  if (rival === undefined || best.width > (headed.length > 0 ? 1 : 2) * rival.width) return best.delimiter;
  const [one, other] = [best, rival].map(({ delimiter }) => JSON.stringify(delimiter));
  throw new Unreadable(`Its cells could be separated by ${one} or by ${other}. Give the option delimiter.`);
}

export async function readCsv(whole: string, stated: string | undefined): Promise<Grid> {
  // A spreadsheet obeys this line and does not show it, so it is not counted as a row.
  const hint = /^"?sep=([^"\r\n])"?[,;\t]*(?:\r\n?|\n)/i.exec(whole);
  const text = whole.slice(hint?.[0].length, whole.endsWith('\x1a') ? -1 : undefined);
  const delimiter = stated ?? hint?.[1] ?? (await findDelimiter(text));
  const read = async (relax_quotes: boolean): Promise<Grid> => {
    const grid = new Grid();
    try {
      await split(text, { delimiter, relax_quotes }, (row) => grid.add(row));
      return grid;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      // An inch mark inside a cell is harmless. A stray quote at the start of one would swallow the rows after it.
      if (error.code === 'INVALID_OPENING_QUOTE' && !relax_quotes) return read(true);
      throw new Unreadable(
        `Row ${Number(error.records) + Number(error.empty_lines) + 1} has a cell that begins with a quote and does ` +
          'not end with one. Put the whole cell in quotes and double those inside it, or give the option delimiter.',
      );
    }
  };
  return read(false);
}
