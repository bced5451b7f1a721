import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clip, count, formatTime, head, oneLine, visible, wellFormed } from './text.ts';

test.each([head, clip, oneLine])('%o keeps to its length and splits no character', (shorten) => {
  const texts = fc.string({ unit: fc.constantFrom('a', '😀', ' ', '       '), maxLength: 20 });
  const property = fc.property(texts, fc.integer({ min: 1, max: 8 }), (text, length) => {
    expect(shorten(text, length).length).toBeLessThanOrEqual(length);
    expect(shorten(text, length)).not.toMatch(/\p{Cs}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 500, examples: [['       😀', 2]] });
});

test('clip marks a cut, and only a cut', () => {
  expect([clip('abc', 3), clip('abcd', 3)]).toEqual(['abc', 'ab…']);
});

test('oneLine loses no words to white space', () => {
  expect(oneLine(' a\n\tb ', 10)).toBe('a b');
  expect(oneLine(`pay${' '.repeat(100)}twice`, 10)).toBe('pay twice');
  expect(oneLine('one two three four', 7)).toBe('one tw…');
  expect(oneLine('one two three four', 8)).toBe('one two…');
});

test('visible spells out what would hide or reorder text', () => {
  expect(visible('\x1b[2Ja\u202eb\u200b\r\0\ud800')).toBe('\\u{1b}[2Ja\\u{202e}b\\u{200b}\\u{d}\\u{0}\\u{d800}');
  expect(visible('é\t👩‍👧\r\n')).toBe('é\t👩‍👧\n');
});

test('wellFormed replaces only lone surrogates', () => {
  expect(wellFormed('\udc00😀\ud800')).toBe('\ufffd😀\ufffd');
});

test('counts and times', () => {
  expect([0, 1, 1200].map((n) => count(n, 'line'))).toEqual(['0 lines', '1 line', '1,200 lines']);
  expect(formatTime('2026-01-02T03:04:05+01:00')).toBe('2026-01-02 02:04 UTC');
});
