import { raw } from 'hono/html';
import type { Line } from '../core/records.ts';
import { count, formatTime } from '../core/text.ts';
import type { RequestView } from './describe.ts';
import { Background, LineCard, ModelNote, prose, STYLES } from './facts.tsx';
import { deadlineOf, lineAsText, MODEL_NOTE_LABEL, readsWarning, summarise } from './wording.ts';

export interface MailContent {
  subject: string;
  text: string;
  html: string;
}

const MOST_LINES = 20;
/** Of arguments and previews. Mail clients cut long messages off. */
const MOST_CHARS = 15_000;

/** Whole lines only: the page has the rest. */
function linesThatFit(lines: Line[]): Line[] {
  let chars = 0;
  return lines.slice(0, MOST_LINES).filter(({ input, preview }) => {
    chars += JSON.stringify([input, preview]).length;
    return chars <= MOST_CHARS;
  });
}

function quoted(text: string): string {
  return prose(text).replace(/^/gm, '| ');
}

export function requestMail(view: RequestView, link: string): MailContent {
  const title = `Approve ${summarise(view.lines)}`;
  const listed = linesThatFit(view.lines);
  const unlisted = view.lines.length - listed.length;
  const more = unlisted > 0 && `Not shown here: ${count(unlisted, 'line')}. The page shows all of them.`;
  const deadline = deadlineOf(view.lines);
  const footer = [
    deadline && `Without an answer by ${formatTime(deadline)}, nothing is done.`,
    `The link answers as ${view.approver}, so do not forward this mail.`,
  ].join(' ');

  // The link comes before any text that the task, a tool or the model wrote.
  const text = [
    title,
    `Review and decide:\n${link}`,
    `Agent ${view.agent}, run ${view.runId}${view.requestedBy ? `, started by ${view.requestedBy}` : ''}`,
    `Task:\n${quoted(view.task)}`,
    readsWarning(view),
    ...listed.map(lineAsText),
    more,
    view.modelNote && `${MODEL_NOTE_LABEL}:\n${quoted(view.modelNote)}`,
    footer,
  ];
  const html = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <style>{raw(STYLES)}</style>
      </head>
      <body>
        <div class="sheet">
          <p class="brand">Countersign</p>
          <h1>{title}</h1>
          <p>
            <a class="button" href={link}>
              Review and decide
            </a>
          </p>
          <Background approval={view} />
          {listed.map((line) => (
            <LineCard line={line} />
          ))}
          {more && <p class="notice">{more}</p>}
          <ModelNote approval={view} />
          <p class="quiet">{footer}</p>
        </div>
      </body>
    </html>
  );
  return {
    subject: `[${view.agent}] ${title}`,
    text: `${text.filter(Boolean).join('\n\n')}\n`,
    html: `<!doctype html>${html}`,
  };
}
