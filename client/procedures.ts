import { z } from 'zod';
import { CountersignError } from '../core/errors.ts';
import { address } from '../core/policy.ts';
import {
  PROCEDURE_STATUSES,
  type Procedure,
  type ProcedureDetail,
  type ProcedureStatus,
  type VersionRef,
  versionName,
} from '../core/procedure-records.ts';
import type { Page, Run } from '../core/records.ts';
import { parseArguments } from '../core/schema.ts';
import { describeCandidate, describeVersion, detailOfCandidate, detailOfVersion } from '../promotion/describe.ts';
import type { ExportedFile } from '../promotion/export.ts';
import { activate, changeStatus, lockVersion } from '../promotion/lifecycle.ts';
import { candidateNamed, findByName, splitName } from '../promotion/names.ts';
import { inTransaction, type Registry } from '../promotion/registry.ts';
import { activateOrReview } from '../promotion/review.ts';
import { countingCandidates, findCandidate } from '../store/candidates.ts';
import { describeRun } from '../store/describe-run.ts';
import { toPage } from '../store/paging.ts';
import type { ProcedureRow } from '../store/procedure-tables.ts';
import { getVersion, versionsWhere } from '../store/procedures.ts';
import type { Db } from '../store/tables.ts';
import { type Backend, gateOf, type PageOptions, paging } from './backend.ts';
import { type ProcedureRunOptions, startProcedure } from './start.ts';

export interface Acting {
  /** The mail address of the operator, for the audit trail. */
  as?: string;
}

/** Each `name` is `NAME` or `NAME@VERSION`. */
export interface ProcedureOperations {
  /** Versions by name, newest first, and then the candidates that are still counting, furthest first. */
  list(options?: PageOptions & { name?: string; agent?: string; status?: ProcedureStatus }): Promise<Page<Procedure>>;
  /** By default the active version. It also takes the id of a candidate. */
  get(name: string): Promise<ProcedureDetail>;
  /** By default the newest version, against the active one or else the one before it. */
  diff(name: string, options?: { from?: number }): Promise<{ from: VersionRef; to: VersionRef; patch: string }>;
  /** By default the active version. Returns as soon as the run is stored and handed to Temporal. */
  run(name: string, options?: ProcedureRunOptions): Promise<Run>;
  /** Makes a version of a candidate now, from the runs that it has. It is verified like any other. */
  promote(nameOrId: string, options?: Acting): Promise<Procedure>;
  /** By default the newest version. Under `promotion.review`, one that nobody has signed goes to its reviewers instead. */
  activate(name: string, options?: Acting): Promise<Procedure>;
  /** Activates the version that was in use before the present one. */
  rollback(name: string, options?: Acting): Promise<Procedure>;
  /** One version, or all of them. The script that they came from is not promoted again. */
  retire(name: string, options?: Acting): Promise<Procedure[]>;
  /** A TypeScript file, its test, and the test's cases, which hold business data. */
  export(name: string): Promise<ExportedFile[]>;
}

export const acting = z.strictObject({ as: address.optional() });

const listOptions = z.strictObject({
  ...paging,
  name: z.string().optional(),
  agent: z.string().optional(),
  status: z.enum(PROCEDURE_STATUSES).optional(),
});

async function list(db: Db, { limit, after, ...filter }: z.output<typeof listOptions>): Promise<Page<Procedure>> {
  const counted = after === undefined ? undefined : await findCandidate(db, after);
  const versions = counted === undefined ? (await versionsWhere(db, filter)).map(describeVersion) : [];
  const start = versions.findIndex(({ id }) => id === after) + 1;
  if (after !== undefined && counted === undefined && start === 0) {
    throw new CountersignError('invalid', `after: "${after}" is not among the procedures.`);
  }
  const counting =
    (filter.status ?? 'candidate') === 'candidate'
      ? await countingCandidates(db, { ...filter, after: counted, limit: limit + 1 })
      : [];
  return toPage([...versions.slice(start), ...counting.map(describeCandidate)], limit, ({ id }) => id);
}

async function get(db: Db, text: string): Promise<ProcedureDetail> {
  const { name, version } = splitName(text);
  const counting = version === undefined && (await versionsWhere(db, { name })).length === 0;
  const candidate = counting ? await candidateNamed(db, name) : undefined;
  return candidate ? detailOfCandidate(db, candidate) : detailOfVersion(db, await findByName(db, text, ['active']));
}

async function diff(db: Db, name: string, from: number | undefined): ReturnType<ProcedureOperations['diff']> {
  const to = await findByName(db, name, []);
  const others = (await versionsWhere(db, { name: to.name })).filter(({ version }) => version !== to.version);
  const base =
    from === undefined
      ? (others.find(({ status }) => status === 'active') ?? others.find(({ version }) => version < to.version))
      : await getVersion(db, { name: to.name, version: from });
  if (base === undefined)
    throw new CountersignError('refused', `${versionName(to)} has no earlier version to be compared with.`);
  const { diffOf } = await import('../promotion/diff.ts');
  return {
    from: { name: to.name, version: base.version },
    to: { name: to.name, version: to.version },
    patch: diffOf(base, to),
  };
}

async function promoteNow(registry: Registry, name: string, actor: string | undefined): Promise<Procedure> {
  const candidate = await candidateNamed(registry.db, name);
  if (candidate === undefined) {
    const row = await findByName(registry.db, name, []);
    throw new CountersignError(
      'refused',
      `${versionName(row)} is a version already (${row.status}), and no newer script has its name. \`countersign procedures activate\` activates one.`,
    );
  }
  const [{ promote }, { withSandbox }, { rerun }] = await Promise.all([
    import('../promotion/promote.ts'),
    import('../sandbox/with-sandbox.ts'),
    import('../sandbox/rerun.ts'),
  ]);
  const made = await withSandbox((sandbox) =>
    promote(registry, candidate, { rerun: (recording, agent) => rerun(sandbox, recording, agent), least: 1, actor }),
  );
  if (!made?.ok)
    throw new CountersignError(
      'refused',
      `${candidate.name} was not promoted. ${made?.problem ?? 'A run has just done that.'}`,
    );
  return describeVersion(await getVersion(registry.db, made.value));
}

async function rollBack(registry: Registry, name: string, actor: string | undefined): Promise<VersionRef> {
  const used = (await versionsWhere(registry.db, { name })).filter(({ activated_at }) => activated_at !== null);
  const [present] = used.toSorted((a, b) => (b.activated_at ?? 0) - (a.activated_at ?? 0));
  const before = used.find(({ status, version }) => status === 'inactive' && version < (present?.version ?? 0));
  if (before === undefined)
    throw new CountersignError('refused', `${name} has no earlier version that was in use and can still run.`);
  await activate(registry, before, actor);
  return before;
}

export function procedureOperations(backend: Backend): ProcedureOperations {
  const { db } = backend;

  /** Changes versions of one name, while it is held. */
  async function change(
    name: string,
    options: Acting,
    act: (registry: Registry, row: ProcedureRow, actor: string | undefined) => Promise<VersionRef[]>,
  ): Promise<[Procedure, ...Procedure[]]> {
    const { as } = parseArguments(acting, options);
    const row = await findByName(db, name, []);
    const changed = await inTransaction(await gateOf(backend), async (inside) =>
      act(inside, await lockVersion(inside, row), as),
    );
    return Promise.all(changed.map(async (ref) => describeVersion(await getVersion(db, ref)))) as Promise<[Procedure]>;
  }

  return {
    list: async (options = {}) => list(db, parseArguments(listOptions, options)),
    get: (name) => get(db, name),
    diff: async (name, options = {}) =>
      diff(db, name, parseArguments(z.strictObject({ from: z.int().optional() }), options).from),
    run: async (name, options = {}) => describeRun(db, await startProcedure(backend, name, options)),
    promote: async (name, options = {}) => promoteNow(await gateOf(backend), name, parseArguments(acting, options).as),

    async activate(name, options = {}) {
      return (
        await change(name, options, (registry, row, actor) => activateOrReview(registry, row, actor).then(() => [row]))
      )[0];
    },

    async rollback(name, options = {}) {
      if (splitName(name).version !== undefined) {
        throw new CountersignError('invalid', `A rollback takes a name alone. To go to one version, activate ${name}.`);
      }
      return (
        await change(name, options, async (registry, row, actor) => [await rollBack(registry, row.name, actor)])
      )[0];
    },

    retire: (name, options = {}) =>
      change(name, options, async (registry, row, actor) => {
        const rows =
          splitName(name).version === undefined ? await versionsWhere(registry.db, { name: row.name }) : [row];
        for (const each of rows)
          if (each.status !== 'retired') await changeStatus(registry, each, { status: 'retired' }, actor);
        return rows;
      }),

    async export(name) {
      const row = await findByName(db, name, ['active']);
      const [{ exportVersion }, { typesOf }] = await Promise.all([
        import('../promotion/export.ts'),
        import('./procedure-types.ts'),
      ]);
      return exportVersion(db, row, typesOf(JSON.parse(row.tools)));
    },
  };
}
