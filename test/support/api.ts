import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect } from 'vitest';

/** The document allows further fields, for the sake of later versions. A test should not. */
function closed(document) {
  return JSON.parse(JSON.stringify(document), (_, value) =>
    value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value,
  );
}

/** Calls a stack's API, and checks each answer against the OpenAPI document that it serves. */
export async function apiOf({ url, client }) {
  const tokenFor = async (scopes, options = {}) =>
    (await client.tokens.create({ name: 'erp', scopes, ...options })).token;
  const headers = { Authorization: `Bearer ${await tokenFor(['read'])}` };
  const document = await (await fetch(`${url}/api/v1/openapi.json`, { headers })).json();
  const ajv = addFormats.default(new Ajv2020({ strict: false })).addSchema(closed(document), 'api');
  const check = (ref, value) => expect(ajv.validate(`api${ref}`, value) || ajv.errorsText()).toBe(true);
  const succeeded = new Set();

  async function send(token, method, path, body = undefined, extra = {}) {
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: { ...(token && { Authorization: `Bearer ${token}` }), 'Content-Type': 'application/json', ...extra },
      body: body?.constructor === Object ? JSON.stringify(body) : body,
    });
    const { status, headers, ok } = response;
    const isJson = headers.get('Content-Type').startsWith('application/json');
    const answer = isJson ? await response.json() : Buffer.from(await response.arrayBuffer());
    if (!ok) check('#/components/schemas/Error', answer);
    else {
      const matches = (each) =>
        new RegExp(`^${each.replace('{file}', '.+').replace(/{\w+}/g, '[^/]+')}$`).test(path.split('?')[0]);
      const { operationId, responses } =
        document.paths[Object.keys(document.paths).find(matches)][method.toLowerCase()];
      const { schema } = responses[status].content[headers.get('Content-Type').split(';')[0]];
      if (schema?.$ref) check(schema.$ref, answer);
      succeeded.add(operationId);
    }
    return { status, headers, body: answer };
  }

  const using = (token) => ({
    token,
    get: (path, extra = {}) => send(token, 'GET', path, undefined, extra),
    post: (path, body = undefined, extra = {}) => send(token, 'POST', path, body, extra),
  });
  return {
    document,
    check,
    succeeded,
    send,
    using,
    as: async (scopes, options = {}) => using(await tokenFor(scopes, options)),
  };
}
