import { isSignOff } from './courtesies.ts';
import { anyOf, raisesDoubt } from './doubts.ts';

export const ABOUT_PAYMENT = anyOf(`
  approv\\p{L}{1,3}|reject\\p{L}{0,2}|pay|paid|paying|payments?|invoices?|amount|lines?|first|ones?|it|them|cancel|stop|except`);

const NAME = /^[-–—*]? ?\p{Lu}[\p{L}.'-]{1,30}(?: \p{Lu}[\p{L}.'-]{0,30}){0,3}\*?(?:$|,| \|)/u;
const TITLE_WORD = /^\*?(?:\p{Lu}|[\d|&,+(–—/-]|(?:of|and|upon|link)$)/u;
/** Words of doubt, where they belong to a name, a job or an address. */
const WEAK = anyOf(
  `max(?! \\d)|(?<=\\p{L} )holding|(?:first|second|third|lower)(?= \\p{L})(?! (?:two|three|four|five|few|batch))
  change(?= (?:manage|lead|director|analyst|consultant|and|&))|(?<=\\p{L} )upon(?= (?:thames|tyne|avon|hull|trent))|no\\.?(?= \\d{1,5} \\p{L})`,
  'g',
);
/** Capitalised like a name, but said of the request. */
const REMARK =
  /^(?:pay|park|pull|push|bar|save|ex|use|effective|query|due|for|from|received|noted|seen|acknowledged|looking|checking|reviewing|forward\w{0,3})\b/i;

/** A short line in title case that says nothing about the request: a name, a job, a company or an address. */
export function isCardLine(line: string): boolean {
  if (line.length > 100) return false;
  const words = line.replace(/\S{1,80}@\S+|(?:https?:\/\/|www\.)\S+/g, 'link').split(' ');
  if (!words.every((word) => TITLE_WORD.test(word))) return false;
  const rest = line.replace(WEAK, 'Name');
  return !raisesDoubt(rest) && (rest === line || !ABOUT_PAYMENT.test(rest));
}

export function isName(line: string): boolean {
  return NAME.test(line) && !REMARK.test(line) && isCardLine(line);
}

/** The lines below a command, without a name at their end and the job, company and address under it. */
export function aboveSignature(lines: string[]): string[] {
  const isPart = (line: string) =>
    line === '' || isSignOff(line) || (isCardLine(line) && !REMARK.test(line) && !/^\d[\d,.]* \p{Lu}{3}$/u.test(line));
  const earliest = lines.findLastIndex((line) => !isPart(line)) + 1;
  const start = lines.findIndex((line, at) => {
    if (at < earliest || !isName(line)) return false;
    const above = lines[at - 1];
    return above === '' || isSignOff(above ?? '') || line.includes(' ') || at === lines.length - 1;
  });
  return start < 0 ? lines : lines.slice(0, start);
}
