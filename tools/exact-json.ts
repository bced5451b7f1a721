const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

function survives(literal: string): boolean {
  const value = Number(literal);
  if (/^-?\d+$/.test(literal)) return Number.isSafeInteger(value);
  const digits = (text: string): string => /[1-9](?:\d*[1-9])?/.exec(text.replace(/\.|e.*/gi, ''))?.[0] ?? '';
  return digits(String(value)) === digits(literal);
}

/** Like `JSON.parse`, but a number that it would round, such as a 64-bit id, comes as a string. */
export function parseExactly(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!/\d[\d.]{15}|\d[eE][+-]?\d{3}/.test(text)) return value;
  return JSON.parse(
    text.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' || survives(token) ? token : `"${token}"`)),
  );
}
