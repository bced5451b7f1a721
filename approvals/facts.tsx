import type { FC } from 'hono/jsx';
import type { Json } from '../core/json.ts';
import type { Approval, Line } from '../core/records.ts';
import { clip, visible } from '../core/text.ts';
import { MODEL_NOTE_LABEL, partsOf, quorumNote, readsWarning, STATUS_WORDS, scalarText } from './wording.ts';

// The markup that the page and the HTML mail share. JSX escapes every value.

const LONGEST_PROSE = 2000;

export const STYLES = `
body{margin:0;background:#f4f5f7;color:#1b1f27;font:16px/1.45 system-ui,-apple-system,"Segoe UI",Roboto,sans-serif}
.sheet{max-width:720px;margin:0 auto;padding:20px 16px 32px;overflow-wrap:anywhere}
.brand{margin:0 0 14px;font-size:13px;font-weight:700;letter-spacing:.06em;text-transform:uppercase;color:#566072}
h1{margin:0 0 6px;font-size:22px;line-height:1.25}
h2{margin:0 0 8px;font-size:16px}
h3{margin:12px 0 2px;font-size:13px;color:#566072}
p{margin:0 0 12px}
.quiet{color:#566072;font-size:14px}
.card{margin:0 0 12px;padding:14px 16px;background:#fff;border:1px solid #d9dde4;border-radius:10px}
.prose{margin:0;white-space:pre-wrap}
.model{border-style:dashed;background:none}
.model h3{margin-top:0}
.notice{padding:12px 16px;border-radius:10px;background:#e6ecf8;color:#1b1f27}
.warning{background:#fdf0d5;border:1px solid #d9a441}
.status{float:right;margin-left:8px;padding:1px 10px;border-radius:99px;font-size:13px;font-weight:600;background:#e8eaee;color:#39414f}
.approved,.done,.running{background:#dcf3e4;color:#14532d}
.rejected,.failed,.unknown{background:#fbe3e1;color:#8a1c14}
table{width:100%;border-collapse:collapse;font-size:15px;font-variant-numeric:tabular-nums}
th,td{padding:4px 10px 4px 0;text-align:left;vertical-align:top}
th{font-weight:400;color:#566072}
.whole{white-space:nowrap}
.label{width:34%}
.grid{font-size:14px}
.grid td{border-top:1px solid #d9dde4}
.nested{padding:0 0 4px 12px}
.button{display:inline-block;padding:12px 22px;border:1px solid #14663a;border-radius:8px;background:#14663a;color:#fff;font:inherit;font-weight:600;text-decoration:none;cursor:pointer}
`;

const MOST_COLUMNS = 3;
/** An amount must not be broken across lines. */
const LONGEST_UNBROKEN = 12;

/** The shared keys of a list of flat records, which then fits a table. */
function columnsOf(value: Json): string[] | undefined {
  if (!Array.isArray(value)) return undefined;
  const isFlat = (row: Json): boolean =>
    scalarText(row) === undefined && !Array.isArray(row) && partsOf(row).every(([, cell]) => scalarText(cell));
  if (!value.every(isFlat)) return undefined;
  const [first, ...rest] = value.map((row) => partsOf(row).map(([label]) => label));
  const same = rest.every((labels) => JSON.stringify(labels) === JSON.stringify(first));
  return same && first !== undefined && first.length <= MOST_COLUMNS ? first : undefined;
}

const Value: FC<{ value: Json }> = ({ value }) => {
  const scalar = scalarText(value);
  if (scalar !== undefined) return <bdi class={scalar.length <= LONGEST_UNBROKEN ? 'whole' : undefined}>{scalar}</bdi>;
  const columns = columnsOf(value);
  if (columns !== undefined) {
    return (
      <table class="grid">
        <tr>
          {columns.map((label) => (
            <th scope="col">
              <Value value={label} />
            </th>
          ))}
        </tr>
        {partsOf(value).map(([, row]) => (
          <tr>
            {partsOf(row).map(([, cell]) => (
              <td>
                <Value value={cell} />
              </td>
            ))}
          </tr>
        ))}
      </table>
    );
  }
  return (
    <table>
      {partsOf(value).map(([label, part]) =>
        scalarText(part) === undefined ? (
          <>
            <tr>
              <th colspan={2}>{label}</th>
            </tr>
            <tr>
              <td colspan={2} class="nested">
                <Value value={part} />
              </td>
            </tr>
          </>
        ) : (
          <tr>
            <th scope="row" class="label">
              {label}
            </th>
            <td>
              <Value value={part} />
            </td>
          </tr>
        ),
      )}
    </table>
  );
};

export const LineCard: FC<{ line: Line }> = ({ line }) => (
  <div class="card">
    <h2>
      {line.status !== 'pending' && <span class={`status ${line.status}`}>{STATUS_WORDS[line.status]}</span>}
      {line.number}. {line.tool}
    </h2>
    {quorumNote(line) && <p class="quiet">{quorumNote(line)}</p>}
    {line.reason !== null && <p class="notice">{visible(line.reason)}</p>}
    <Value value={line.input} />
    {line.preview !== null && (
      <>
        <h3>From the system of record</h3>
        <Value value={line.preview} />
      </>
    )}
  </div>
);

export function prose(text: string): string {
  return visible(clip(text, LONGEST_PROSE));
}

/** What stands above the lines: the task, and any failed reads. */
export const Background: FC<{ approval: Approval }> = ({ approval }) => (
  <>
    <p class="quiet">
      Agent {approval.agent}, run {approval.runId}
      {approval.requestedBy && `, started by ${approval.requestedBy}`}
    </p>
    <p>
      <span class="quiet">Task: </span>
      <bdi>{prose(approval.task)}</bdi>
    </p>
    {readsWarning(approval) && <p class="notice warning">{readsWarning(approval)}</p>}
  </>
);

export const ModelNote: FC<{ approval: Approval }> = ({ approval }) =>
  approval.modelNote === '' ? null : (
    <div class="card model">
      <h3>{MODEL_NOTE_LABEL}</h3>
      <p class="prose">{prose(approval.modelNote)}</p>
    </div>
  );
