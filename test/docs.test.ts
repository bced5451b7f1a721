import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { createProgram } from '../cli/program.ts';
import { blocksOf, linksOf, namesIn, pages, read, resolves, rowsOf } from './docs/markdown.ts';
import { keysBlock, SECTIONS, statedDefaults } from './docs/options.ts';
import { typeErrors } from './docs/type-check.ts';
import { ROOT } from './support/needs.ts';

const blocks = pages().flatMap(blocksOf);
const sections = Object.entries(SECTIONS).flatMap(([path, headings]) =>
  Object.entries(headings).map(([heading, section]) => ({ ...section, heading, page: read(path) })),
);

/** All that is shipped or run, without tests. */
function sources() {
  const folders = readdirSync(ROOT, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$|dist$|test$|bench$)/.test(entry.name))
    .flatMap(({ name }) => readdirSync(join(ROOT, name), { recursive: true }).map((file) => `${name}/${file}`));
  const code = folders.filter((file) => /(?<!\.test)\.(tsx?|py)$/.test(file));
  return [...code, 'index.ts', 'Dockerfile', 'docker-compose.yml'].map(read);
}

describe('against the types of the built package', () => {
  const samples = blocks.filter(({ language }) => language.startsWith('ts'));
  const spoil = (path, from, to) => {
    const sample = samples.find((each) => each.path === path && each.code.includes(from));
    return { ...sample, path: `spoiled ${to}`, code: sample.code.replace(from, to) };
  };
  const errorsOf = (start) => errors.filter((error) => error.startsWith(start));
  let errors: string[];

  beforeAll(() => {
    const options = sections.map(({ page, heading, type }) =>
      keysBlock(
        `list of ${heading}`,
        type,
        rowsOf(page, heading).flatMap(([cell]) => namesIn(cell)),
      ),
    );
    const operations = rowsOf(read('docs/api.md'), 'createClient').map(([group, cell]) =>
      keysBlock(`list of ${group}`, `import('countersign').Client['${namesIn(group)}']`, namesIn(cell)),
    );
    errors = typeErrors([
      ...samples,
      ...options,
      ...operations,
      spoil('README.md', 'quorum: 2', "quorum: 'two'"),
      spoil('README.md', 'erp.payee(id)', 'erp.payee(7)'),
      spoil('docs/tools-and-scripts.md', 'propose.pay_invoice', 'tools.pay_invoice'),
      keysBlock('spoiled list', "import('countersign').Amount", ['minor']),
    ]);
  });

  test('every sample compiles', () => {
    expect(samples.length).toBeGreaterThan(10);
    expect(errors.filter((error) => !/^(list|spoiled) /.test(error))).toEqual([]);
  });

  test('no sample escapes the check under another name', () => {
    expect(blocks.filter(({ language }) => /^(js|javascript|typescript|$)(?!on)/.test(language))).toEqual([]);
  });

  test("the references list every option and each of the client's operations, and no others", () => {
    expect(errorsOf('list ')).toEqual([]);
  });

  test.for([
    ["quorum: 'two'", /'string' is not assignable to type 'number'/],
    ['erp.payee(7)', /'number' is not assignable to parameter of type 'string'/],
    ['tools.pay_invoice', /'pay_invoice' does not exist/],
    ['list', /'currency' is missing/],
  ])('the check notices a spoiled %s', ([name, message]) => {
    expect(errorsOf(`spoiled ${name}:`).join('\n')).toMatch(message);
  });
});

test.for(sections.filter(({ parse }) => parse))('the defaults under $heading are real', ({ page, heading, parse }) => {
  const defaults = statedDefaults(page, heading);
  expect(defaults).not.toEqual([]);
  for (const options of defaults) expect(parse(options), JSON.stringify(options)).toEqual(parse({}));
});

test('the reference lists every variable that the code reads', () => {
  const code = sources().filter(({ path }) => path.endsWith('.ts'));
  const used = code.flatMap(({ text }) => text.match(/\bCOUNTERSIGN_[A-Z_]+/g) ?? []);
  const listed = rowsOf(read('docs/configuration.md'), 'Environment').flatMap(([cell]) => namesIn(cell));
  expect(new Set(listed.filter((name) => name.startsWith('COUNTERSIGN_')))).toEqual(new Set(used));
});

describe('the command line', () => {
  const flagsIn = (text) => text.match(/--[a-z-]+/g) ?? [];
  const leaves = (command, words = []) =>
    command.commands.length === 0
      ? [[words.join(' '), command.options.map(({ long }) => long).sort()]]
      : command.commands.flatMap((child) => leaves(child, [...words, child.name()]));
  const program = createProgram();
  const commands = Object.fromEntries(leaves(program));
  const shared = program.options.map(({ long }) => long);

  test('has in its reference each command with its flags, and no others', () => {
    const page = read('docs/cli.md');
    const listed = rowsOf(page).map(([usage, flags]) => [/[a-z]+( [a-z]+)?/.exec(usage)[0], flagsIn(flags).sort()]);
    expect(Object.fromEntries(listed)).toEqual(commands);
    expect(flagsIn(page.text)).toEqual(expect.arrayContaining(shared));
  });

  test('has the commands and flags that shell samples use', () => {
    const shell = blocks.filter(({ language }) => language === 'sh');
    const calls = shell.flatMap(({ code }) => code.replaceAll('\\\n', '').match(/(?<=\bcountersign )[a-z].*/g) ?? []);
    const isWrong = (call) => {
      const name = Object.keys(commands).find((each) => `${call} `.startsWith(`${each} `));
      return !name || flagsIn(call).some((flag) => !commands[name].includes(flag) && !shared.includes(flag));
    };
    expect(calls.length).toBeGreaterThan(10);
    expect(calls.filter(isWrong)).toEqual([]);
  });
});

test('links and their anchors resolve, and the README leads to every page', () => {
  const [readme, ...docs] = pages();
  const broken = (page) => linksOf(page).flatMap((link) => (resolves(link) ? [] : `${page.path}: ${link}`));
  expect(pages().flatMap(broken)).toEqual([]);
  expect(linksOf(readme)).toEqual(expect.arrayContaining(docs.map(({ path }) => path)));
  expect(broken({ path: 'docs/cli.md', text: '[a](gone.md), [b](#gone), [c](#dev)' })).toHaveLength(2);
});

test('the pages that the source names exist, and so do the files that the pages name', () => {
  const named = sources().flatMap(({ text }) => text.match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? []);
  const folders = readdirSync(ROOT);
  const files = pages()
    .flatMap(({ text }) => text.match(/(?<=`)\w+\/[\w/.-]+\.tsx?(?=`)/g) ?? [])
    .filter((path) => folders.includes(path.split('/')[0]));
  expect([named, files]).not.toContainEqual([]);
  expect([...named, ...files].filter((target) => !resolves(target))).toEqual([]);
});
