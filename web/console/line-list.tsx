import type { FC } from 'hono/jsx';
import { decisionText, STATUS_WORDS, totalsText } from '../../approvals/wording.ts';
import { formatAmount } from '../../core/money.ts';
import type { Approval } from '../../core/records.ts';
import { count, oneLine, visible } from '../../core/text.ts';
import { type LineWithEffect, statusOf } from '../../store/lines.ts';
import { readText } from '../../store/tables.ts';
import { Badge, Link, path, Table } from './parts.tsx';

const WHY_CHARS = 200;

export const LineStatus: FC<{ line: LineWithEffect }> = ({ line }) => (
  <Badge status={statusOf(line)}>{STATUS_WORDS[statusOf(line)]}</Badge>
);

export const LineList: FC<{ lines: LineWithEffect[] }> = ({ lines }) => {
  const priced = lines.some(({ amount }) => amount !== null);
  const rows = lines.map((line) => {
    const outcome =
      readText(line.effect_error ?? (line.effect_status === null ? line.reason : null)) ?? line.effect_output;
    return [
      <>
        <Link to={path`/lines/${line.id}`}>
          {line.number !== null && `${line.number}. `}
          <bdi>{visible(oneLine(readText(line.summary) ?? line.tool, 120))}</bdi>
        </Link>
        <small class="mono">
          {line.summary !== null && line.tool} <bdi>{visible(oneLine(line.input, 90))}</bdi>
        </small>
      </>,
      ...(priced ? [line.amount && formatAmount(JSON.parse(line.amount))] : []),
      <>
        <LineStatus line={line} />
        {line.same_as !== null && <small>In an earlier run, and not repeated</small>}
        {outcome !== 'null' && outcome && (
          <small class="loose">
            <bdi>{visible(oneLine(outcome, WHY_CHARS))}</bdi>
          </small>
        )}
      </>,
    ];
  });
  return <Table columns={['Change', ...(priced ? ['Amount#'] : []), 'Effect']} rows={rows} />;
};

/** Who was asked, and who answered how. */
export const Signatures: FC<{ approval: Approval }> = ({ approval: { status, lines, decisions, mail } }) => {
  const awaited = [
    ...new Set(
      lines.flatMap((line) =>
        line.status === 'pending' ? line.approvers.filter((each) => !line.approvedBy.includes(each)) : [],
      ),
    ),
  ];
  return (
    <>
      <div class="row">
        <h3>Approval of {count(lines.length, 'line')}</h3>
        <Badge status={status} />
        <span class="end">{totalsText(lines) && `${totalsText(lines)} asked for`}</span>
      </div>
      <div>
        {decisions.map((decision) => (
          <p class="decision">{visible(decisionText(decision))}</p>
        ))}
        {awaited.length > 0 && <p class="decision">Waiting for {awaited.join(' or ')}.</p>}
        {mail
          .filter(({ error, bounce }) => error ?? bounce)
          .map(({ to, error, bounce }) => (
            <p class="decision error">
              The mail to {to} {bounce ? 'bounced' : 'cannot be sent'}: {visible(bounce ?? error ?? '')}
            </p>
          ))}
      </div>
    </>
  );
};
