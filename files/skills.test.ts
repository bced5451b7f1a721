import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { scratch } from '../test/support/needs.ts';
import { loadSkills } from './skills.ts';

const DESCRIPTION = 'Use when: a claim is over 50% of cap #2, or "odd".';
const skillText = (description = DESCRIPTION, name = 'policy') =>
  `---\nname: ${name}\ndescription: ${description}\nmetadata:\n  owner: finance\n---\n\nPay them.\n`;

function folder(files) {
  const root = scratch();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

test.for([
  ['bare, with a colon and a #', skillText()],
  ['with a BOM and CRLF', `\ufeff${skillText().replaceAll('\n', '\r\n')}`],
  ['with blank lines first and trailing spaces', `\n\n${skillText().replaceAll('\n', '  \n')}`],
  ['quoted', skillText(JSON.stringify(DESCRIPTION))],
  ['as a block', skillText(`>\n  ${DESCRIPTION}`)],
  ['wrapped', skillText(DESCRIPTION.replace(' over', '\n  over'))],
  ['with no body or last line feed', `---\ndescription: ${DESCRIPTION}\nname: policy\n---`],
])('SKILL.md reads the same %s', ([, text]) => {
  expect(loadSkills(folder({ 'policy/SKILL.md': text }))).toMatchObject([{ name: 'policy', description: DESCRIPTION }]);
});

test.for([
  [{ 'policy/SKILL.md': '# Policy' }, /must begin with a line ---/],
  [{ 'policy/SKILL.md': '---\nname: policy\n---\n' }, /description: is missing/],
  [{ 'policy/SKILL.md': skillText('"never closed') }, /not valid YAML/],
  [{ 'policy/SKILL.md': skillText('x'.repeat(1025)) }, /longer than 1,024/],
  [{ 'policy/SKILL.md': skillText('A.', 'My Policy') }, /name: must be lower-case/],
  [{ 'policy/SKILL.md': skillText('A.', 'other') }, /names it "other", and its folder is "policy"/],
  [{ 'policy/SKILL.md': Buffer.from(skillText(), 'utf16le') }, /Save it as UTF-8/],
  [{ 'policy/skill.md.txt': skillText() }, /Rename skill.md.txt/],
])('a malformed skill is named, with its cause (%#)', ([files, cause]) => {
  const root = folder({ ...files, 'good/SKILL.md': skillText('Fine.', 'good') });
  expect(() => loadSkills(root)).toThrow(cause);
  expect(() => loadSkills(root)).toThrow(`- ${join(root, 'policy')}: `);
});

test('a skill holds its own visible files, and its version follows their content', () => {
  const files = { 'policy/SKILL.md': skillText(), 'policy/references/caps.md': '50', 'policy/.env': 'KEY=1' };
  const [skill] = loadSkills(pathToFileURL(join(folder(files), 'policy')));
  expect([...skill.files.keys()]).toEqual(['SKILL.md', 'references/caps.md']);
  expect(loadSkills(folder(files))[0].version).toBe(skill.version);
  expect(loadSkills(folder({ ...files, 'policy/references/caps.md': '60' }))[0].version).not.toBe(skill.version);
});

test.for(['../../outside.txt', '../..', '.'])('a link to %s is refused', (target) => {
  const root = folder({ 'policy/SKILL.md': skillText(), 'policy/references/a.md': '', 'outside.txt': 'x' });
  symlinkSync(target, join(root, 'policy/references/link'));
  expect(() => loadSkills(root)).toThrow(/references\/link is a link out of/);
});
