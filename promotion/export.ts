import { CountersignError } from '../core/errors.ts';
import { versionName } from '../core/procedure-records.ts';
import type { RecordedCall, RecordedCase } from '../core/recording.ts';
import type { JsonSchema } from '../core/schema.ts';
import { findScripts, recordingOf } from '../store/calls.ts';
import type { ProcedureRow } from '../store/procedure-tables.ts';
import { evidenceOf } from '../store/procedures.ts';
import type { Db } from '../store/tables.ts';
import { hashOfSource } from './draft.ts';
import { namesUsedBy } from './syntax/function-body.ts';

export interface ExportedFile {
  name: string;
  content: string;
}

function keyOf(name: string): string {
  if (name === '__proto__') return `['${name}']`;
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
}

/** For the schemas that promotion infers. */
function zodOf(schema: JsonSchema | boolean | undefined, indent: string): string {
  if (typeof schema !== 'object') return 'z.unknown()';
  if (schema.anyOf) return `z.union([${schema.anyOf.map((option) => zodOf(option, indent)).join(', ')}])`;
  if (schema.type === 'array') return `z.array(${zodOf(schema.items as JsonSchema, indent)})`;
  if (schema.type !== 'object') return `z.${schema.type ?? 'unknown'}()`;
  if (schema.properties === undefined) return `z.object({}).catchall(${zodOf(schema.additionalProperties, indent)})`;
  const fields = Object.entries(schema.properties).map(([name, field]) => {
    return `${indent}  ${keyOf(name)}: ${zodOf(field, `${indent}  `)}${schema.required?.includes(name) ? '' : '.optional()'},\n`;
  });
  return `z.strictObject({${fields.length > 0 ? `\n${fields.join('')}${indent}` : ''}})`;
}

/** Unless that would change it, as it would a text of several lines. */
function indented(source: string, hash: string): string {
  const shifted = source.trim().replace(/^(?=.)/gm, '    ');
  const after = hashOfSource(shifted);
  return after.ok && after.value === hash ? shifted : source.trim();
}

function procedureFile(row: ProcedureRow, types: string): string {
  const source: string = JSON.parse(row.source);
  const names = namesUsedBy(source);
  if (!names.ok) throw new CountersignError('refused', `${versionName(row)} cannot be exported. ${names.problem}`);
  return `import { defineProcedure, type ProcedureScope, z } from 'countersign';

const Input = ${zodOf(JSON.parse(row.parameters), '')};

${types}

// List this in the config's \`procedures\`, and raise \`version\` with every change.
// \`run\` is run in the sandbox from its source text, so it can use nothing from outside its own body.
export default defineProcedure({
  name: '${row.name}',
  version: ${row.version},
  agent: '${row.agent}',
  input: Input,
  async run({ ${names.value.join(', ')} }: ProcedureScope<z.output<typeof Input>, Tools, Propose>) {
${indented(source, row.content_hash)}
  },
});
`;
}

function testFile({ name }: ProcedureRow): string {
  return `import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { checkCase, type RecordedCase } from 'countersign/testing';
import procedure from './${name}.ts';

// Run it with: npx jiti ${name}.test.ts
// The cases are recorded from real runs, and hold business data.
const cases: RecordedCase[] = JSON.parse(readFileSync(new URL('./${name}.cases.json', import.meta.url), 'utf8'));

for (const recorded of cases) {
  test(\`${name} makes the calls, the result and the lines of run \${recorded.runId}\`, () => checkCase(procedure, recorded));
}
`;
}

async function casesOf(db: Db, row: ProcedureRow): Promise<RecordedCase[]> {
  const cases: RecordedCase[] = [];
  for (const evidence of await evidenceOf(db, row)) {
    const [script] = await findScripts(db, [evidence]);
    if (script === undefined || evidence.input === null) continue;
    const { clock, journal, result, lines } = recordingOf(db, script);
    const calls: RecordedCall[] = [];
    for await (const page of journal) {
      calls.push(
        ...page.map(({ number, kind, name, input, output, error }) => ({ number, kind, name, input, output, error })),
      );
    }
    cases.push({
      runId: evidence.run_id,
      input: JSON.parse(evidence.input),
      clock,
      calls,
      result: result ?? 'null',
      lines,
    });
  }
  return cases;
}

/** `types` declares `Tools` and `Propose`. There is no test once all the runs that it came from are pruned. */
export async function exportVersion(db: Db, row: ProcedureRow, types: string): Promise<ExportedFile[]> {
  if (row.candidate_id === null) {
    throw new CountersignError(
      'refused',
      `${versionName(row)} came from a file that the config lists. There is nothing to export.`,
    );
  }
  const main = { name: `${row.name}.ts`, content: procedureFile(row, types) };
  const cases = await casesOf(db, row);
  if (cases.length === 0) return [main];
  return [
    main,
    { name: `${row.name}.test.ts`, content: testFile(row) },
    { name: `${row.name}.cases.json`, content: `${JSON.stringify(cases, null, 2)}\n` },
  ];
}
