import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import proto from '@temporalio/proto';
import { startScriptedModel, startTestStack } from 'countersign/testing';
import Database from 'libsql';
import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { replayHistories } from '../client/histories.ts';
import { counting, fixtureConfig, obey, pay, SECRET, script, turns } from './compatibility/config.ts';
import { ROOT, scratch } from './support/needs.ts';
import { freshDatabase } from './support/postgres.ts';
import { post } from './support/stack.ts';

const FIXTURES = join(ROOT, 'test/fixtures/releases');

const LOADERS = {
  async sqlite(sql, directory) {
    const db = new Database(join(directory, 'countersign.db'));
    db.exec(sql);
    db.close();
    return `sqlite:${join(directory, 'countersign.db')}`;
  },
  async postgres(sql) {
    const url = await freshDatabase();
    const client = new pg.Client(url);
    await client.connect();
    await client.query(sql).finally(() => client.end());
    return url;
  },
};

describe.for(readdirSync(FIXTURES))('what version %s left behind', (version) => {
  const read = (name) => readFileSync(join(FIXTURES, version, name), 'utf8');
  const histories = (text) =>
    text
      .trim()
      .split('\n')
      .map((line) => proto.temporal.api.history.v1.History.fromObject(JSON.parse(line).history));

  test("its histories replay under today's workflow code, and a changed one does not", async () => {
    const recorded = read('histories.jsonl');
    const types = histories(recorded).map(
      ({ events }) => events[0].workflowExecutionStartedEventAttributes.workflowType.name,
    );
    expect([...new Set(types)]).toEqual(
      expect.arrayContaining(['agentRun', 'procedureRun', 'retryRun', 'scheduledRun']),
    );
    expect(await replayHistories('fixture', histories(recorded))).toBeNull();
    expect(
      await replayHistories('fixture', histories(recorded.replaceAll('"readGate"', '"runEffect"')).slice(0, 1)),
    ).toMatch(/determinis/i);
  });

  test.for(Object.keys(LOADERS))(
    'its store opens whole on %s, and all in it goes on',
    { timeout: 240_000 },
    async (kind) => {
      const expected = JSON.parse(read('expected.json'));
      const directory = scratch();
      writeFileSync(join(directory, 'secret'), SECRET);
      const databaseUrl = await LOADERS[kind](read('store.sql'), directory);
      // Its approvals have not expired yet.
      vi.useFakeTimers({ toFake: ['Date'], now: expected.at + 60_000, shouldAdvanceTime: true });
      onTestFinished(() => vi.useRealTimers());
      // A Temporal server of its own, since the fixtures' runs have the same ids in each store.
      const paid = [];
      const model = await startScriptedModel(obey);
      const stack = await startTestStack({ config: fixtureConfig(paid), model, directory, databaseUrl });
      onTestFinished(() => stack.stop().then(model.stop));
      const { runs, effects, procedures } = stack.client;
      const approve = async ({ id }) => {
        await post((await stack.nextMail(({ link, text }) => link && text.includes(`run ${id}`))).link, {
          decision: 'approve',
        });
        await runs.wait(id);
      };

      const stated = expected.runs.map(({ nextStep: _, ...run }) => run);
      expect([(await runs.list()).items, (await effects.list()).items]).toMatchObject([stated, expected.effects]);
      expect((await runs.verify('procedure')).scripts).toMatchObject([{ checked: true, problem: null }]);
      expect(await (await fetch(stack.url + expected.link)).text()).toContain('Vendor of invoice-6');
      await post(stack.url + expected.link, { decision: 'approve' });
      await runs.replay('waiting');
      expect((await runs.wait('waiting')).status).toBe('completed');

      await approve(await runs.replay('cancelled'));
      await approve(await procedures.run('pay_one', { input: { [expected.parameter]: 'invoice-7' } }));
      const again = await runs.start({ agent: 'clerk', task: turns(pay('invoice-1'), script('count', counting(3))) });
      expect((await runs.wait(again.id)).lines).toEqual({ failed: 1 });
      await expect.poll(async () => (await procedures.get('count')).version).toBe(1);
      expect(paid).toEqual(['invoice-6', 'invoice-5', 'invoice-7']);
      expect((await stack.client.audit.verify()).ok).toBe(true);
    },
  );
});
