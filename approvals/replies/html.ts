import { Parser } from 'htmlparser2';
import { isGreeting } from './courtesies.ts';
import { plain, raisesDoubt } from './doubts.ts';
import { withoutFooters } from './footers.ts';
import { isCardLine } from './signatures.ts';

/** The parser's work for each tag grows with the depth of the document. */
const MOST_DEPTH = 400;
const MOST_TAGS = 50_000;
const MOST_HIDDEN_CHARS = 5000;

const BLOCK = /^(?:address|article|blockquote|br|center|d[dlt]|div|footer|h[1-6r]|li|[ou]l|p|pre|section|table|tr)$/;
const UNSHOWN = /^(?:script|style|title|template|xml|noscript)$/;
const QUOTE =
  /(?:^| |_)(?:yahoo_quoted|protonmail_quote|zmail_extra|moz-forward-container|OLK_SRC_BODY_SECTION)(?: |$)/;
/** Outlook marks only where its quote begins. */
const QUOTE_BEGINS = /(?:^| |_)(?:divRplyFwdMsg|stopSpelling|mail-editor-reference-message-container)(?: |$)/;
const HIDDEN =
  /display:none|visibility:(?:hidden|collapse)|mso-hide:all|(?:^|[;{])(?:opacity|font-size|max-height):(?:0(?:\.0\d?)?[a-z%]{0,3}|1p[xt])(?:[;!]|$)|(?:left|text-indent):-\d{3}/;
const BLANK_INK = /(?:^|;)color:(?:transparent|white|#fff(?:fff)?|rgb\(255,255,255\))(?:[;!]|$)/;

interface Frame {
  look: 'shown' | 'struck' | 'hidden' | 'unshown';
  quoted: boolean;
  indented: boolean;
  preformatted: boolean;
  /** Gmail's wrapper holds the quote's header, then the quote, and then any answers typed into it. */
  wrapper: { passedQuote: boolean } | undefined;
}

/** The text as its writer saw it, with "> " before quoted lines. Undefined when the document breaks a limit. */
export function htmlToText(html: string): string | undefined {
  const root: Frame = { look: 'shown', quoted: false, indented: false, preformatted: false, wrapper: undefined };
  const stack = [root];
  const sheet = styleSheet(html);
  const lines: string[] = [];
  let line = '';
  let mark = '';
  let hidden = '';
  let tags = 0;
  let spoke = false;

  // Hidden words never form a command, but they may be visible after all, so a doubt in them is kept.
  const settleHidden = () => {
    if (hidden === '') return;
    const words = plain(hidden.slice(0, MOST_HIDDEN_CHARS));
    // Signatures often have white text on a dark ground.
    const inSignature = spoke && isCardLine(words.trim());
    if (!inSignature && (raisesDoubt(withoutFooters(words)) || (line !== '' && /\d/.test(words))))
      line += ` [hidden: ${words}]`;
    hidden = '';
  };
  const endLine = (evenIfEmpty: boolean) => {
    settleHidden();
    if (evenIfEmpty || line !== '') lines.push(mark + line.trim());
    spoke ||= mark === '' && line.trim() !== '' && !isGreeting(line.trim());
    line = mark = '';
  };

  const parser = new Parser({
    onopentag(name, attributes) {
      if (++tags > MOST_TAGS || stack.length > MOST_DEPTH) throw new RangeError('The document is too intricate.');
      const parent = stack.at(-1) ?? root;
      const frame = frameOf(name, attributes, parent, sheet);
      if (BLOCK.test(name) || frame.quoted !== parent.quoted) endLine(name === 'br');
      if (!frame.quoted && QUOTE_BEGINS.test(attributes.id ?? '')) lines.push('-----Original Message-----');
      if ((name === 'td' || name === 'th') && line !== '') line += ' ';
      stack.push(frame);
    },
    onclosetag(name) {
      const frame = stack.length > 1 ? stack.pop() : root;
      const leavesQuote = frame?.quoted && !stack.at(-1)?.quoted;
      if ((name !== 'br' && BLOCK.test(name)) || leavesQuote) endLine(false);
      if (leavesQuote) lines.push('');
      if (leavesQuote && frame.wrapper) frame.wrapper.passedQuote = true;
    },
    ontext(text) {
      const { look, quoted, indented, preformatted, wrapper } = stack.at(-1) ?? root;
      const inQuote = quoted || wrapper?.passedQuote === false;
      if (look === 'unshown') return;
      if (look === 'hidden') {
        if (!inQuote) hidden += text.replace(/\s+/g, ' ');
        return;
      }
      (preformatted ? text.split('\n') : [text]).forEach((piece, index) => {
        if (index > 0) endLine(true);
        const words = piece.replace(/[ \t\r\n]+/g, ' ');
        if (line === '' && (words === '' || words === ' ')) return;
        settleHidden();
        if (line === '') mark = inQuote ? '> ' : indented ? '[indented] ' : '';
        line += look === 'struck' && words.trim() !== '' ? `[struck out: ${words}]` : words;
      });
    },
  });
  try {
    parser.end(html);
  } catch {
    return undefined;
  }
  endLine(false);
  return lines.join('\n');
}

function frameOf(name: string, attributes: Record<string, string>, parent: Frame, sheet: Map<string, string>): Frame {
  const { id = '', class: classes = '', style = '', color, type } = attributes;
  const inline = `${color ? `color:${color};` : ''}${style}`.replace(/\s+/g, '').toLowerCase();
  const selectors = [name, `#${id}`, ...classes.split(/\s+/, 20).map((each) => `.${each}`)];
  const css = [inline, ...selectors.map((selector) => sheet.get(selector) ?? '')].join(';');

  let look = parent.look;
  if (UNSHOWN.test(name)) look = 'unshown';
  else if (look !== 'unshown' && ('hidden' in attributes || HIDDEN.test(css) || BLANK_INK.test(inline)))
    look = 'hidden';
  else if (look === 'shown' && (/^(?:s|del|strike)$/.test(name) || css.includes('line-through'))) look = 'struck';

  // The indent button of web mail makes a blockquote without a border.
  const indents = name === 'blockquote' && type !== 'cite' && /border:none/.test(inline) && !/border-left/.test(inline);
  const quoted = parent.quoted || (name === 'blockquote' && !indents) || QUOTE.test(`${id} ${classes}`);
  const wraps = !quoted && classes.includes('gmail_quote');
  return {
    look,
    quoted,
    indented: parent.indented || indents,
    preformatted: parent.preformatted || name === 'pre' || inline.includes('white-space:pre'),
    wrapper: wraps ? { passedQuote: false } : parent.wrapper,
  };
}

/** The rules that hide or strike text, by the last tag, class or id of each selector. */
function styleSheet(html: string): Map<string, string> {
  const sheet = new Map<string, string>();
  for (const block of html.split(/<style\b/i, 50).slice(1)) {
    const css = block.slice(block.indexOf('>') + 1, 100_000).split(/<\/style/i, 1)[0] ?? '';
    for (const rule of css.split('}')) {
      const [selectors = '', declarations = ''] = rule.split('{').slice(-2);
      const body = declarations.replace(/\s+/g, '').toLowerCase();
      const effect = HIDDEN.test(body) ? 'display:none' : body.includes('line-through') && 'line-through';
      if (!effect) continue;
      for (const selector of selectors.split(',')) {
        const last = /[.#]?[\w-]+$/.exec(selector.trim().slice(-100))?.[0];
        if (last) sheet.set(last, effect);
      }
    }
  }
  return sheet;
}
