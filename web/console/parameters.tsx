import type { Context } from 'hono';
import type { FC } from 'hono/jsx';
import { parseJson } from '../../client/json-input.ts';
import { editableField, readField } from '../../core/editable.ts';
import { CountersignError } from '../../core/errors.ts';
import type { Json } from '../../core/json.ts';
import type { ProcedureDetail } from '../../core/procedure-records.ts';
import type { JsonSchema } from '../../core/schema.ts';
import { oneLine, visible } from '../../core/text.ts';
import type { Env } from '../site.ts';
import { typed } from './access.ts';
import { Field, Select, TextArea } from './parts.tsx';

// A form made of a procedure's parameters. One that is not a plain value is typed as JSON.

const KINDS = { string: 'Text', integer: 'A whole number', number: 'A number', boolean: 'Yes or no' };

function parametersOf(schema: JsonSchema | null) {
  return Object.entries(schema?.properties ?? {}).map(([name, declared], index) => {
    const { default: usual, description }: JsonSchema = Object(declared);
    const required = usual === undefined && (schema?.required?.includes(name) ?? false);
    // By place, since a browser changes some characters in a field's name.
    return { name, key: `input.${index}`, field: editableField(schema ?? {}, name), required, usual, description };
  });
}

export const ParameterFields: FC<{ c: Context<Env>; procedure: ProcedureDetail }> = ({ c, procedure }) => (
  <>
    {parametersOf(procedure.parameters).map(({ name, key, field, required, usual, description }) => {
      const example = Object(procedure.evidence.at(-1)?.input)[name];
      const hint = [
        field?.description ?? description ?? (field?.choices ? '' : `${field ? KINDS[field.type] : 'JSON'}.`),
        usual !== undefined && `Default ${JSON.stringify(usual)}.`,
        example !== undefined && `An earlier run had ${oneLine(JSON.stringify(example), 80)}.`,
      ];
      const value = typed(c, key);
      return (
        <Field
          label={`${visible(name)}${required ? '' : ' (optional)'}`}
          hint={visible(hint.filter(Boolean).join(' '))}
        >
          {field === undefined ? (
            <TextArea name={key} value={value} required={required} class="mono" />
          ) : field.choices ? (
            <Select name={key} value={value} options={[['', required ? 'Choose' : 'Not given'], ...field.choices]} />
          ) : (
            <input
              type="text"
              name={key}
              value={value}
              required={required}
              inputmode={field.type === 'string' ? 'text' : 'decimal'}
            />
          )}
        </Field>
      );
    })}
  </>
);

/** A field that is left empty is not given. The procedure's own schema then checks the whole. */
export function readParameters(c: Context<Env>, { parameters }: ProcedureDetail): Record<string, Json> {
  const given = parametersOf(parameters).filter(({ key }) => typed(c, key).trim() !== '');
  const entries = given.map(({ name, key, field }): [string, Json] => {
    if (field === undefined) return [name, parseJson(name, typed(c, key))];
    const read = readField(field, field.choices ? typed(c, key) : typed(c, key).trim());
    if (read.ok) return [name, read.value];
    throw new CountersignError('invalid', `${read.problem}.`);
  });
  return Object.fromEntries(entries);
}
