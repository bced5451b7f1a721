import type { ModelScript, Reply, ToolResult } from 'countersign/testing';

const SCRIPT = `const amounts = { 'Amount EUR': { type: 'minor', decimal: ',' } };
const { rows } = await files.table(input.file, { columns: amounts });
const column = async (sql) => new Set((await tools.books_query({ sql })).rows.map(({ id }) => id));
const employed = await column('select id from employees where employed');
const paid = await column('select claim as id from payments');
const accounts = new Map((await tools.list_accounts()).map(({ employee, account }) => [employee, account]));

const claims = rows.map((row) => ({
  id: row.Claim,
  employee: row.Employee,
  category: row.Category,
  cents: row['Amount EUR'],
  hasReceipt: row.Receipt === 'yes',
  employed: employed.has(row.Employee),
  paidBefore: paid.has(row.Claim),
}));
const verdicts = await skills.run('expense-policy', 'scripts/assess.js', { claims });

const report = claims.map(({ id: claim, employee, category, cents: claimed }, index) => {
  const { cents, reason } = verdicts[index];
  if (cents > 0) propose.reimburse({ claim, employee, account: accounts.get(employee), cents });
  return { Claim: claim, Employee: employee, Category: category, 'Claimed EUR': claimed / 100, 'Owed EUR': cents / 100, Reason: reason };
});
await files.save('report.csv', report);
return { claims: claims.length, refused: verdicts.filter(({ cents }) => cents === 0).length };`;

function account(outcome: ToolResult | undefined): Reply {
  if (outcome?.json === undefined) return `The claims could not be checked. ${outcome?.text}`;
  const { result, lines = { outcomes: [] } } = outcome.json;
  const unpaid = lines.outcomes
    .filter(({ status }: { status: string }) => status !== 'done')
    .map(({ input, reason }: { input: { claim: string }; reason: string }) => `${input.claim} was not paid: ${reason}`);
  const counts = `Of ${result.claims} claims, ${lines.done ?? 0} were reimbursed and ${result.refused} refused by the policy.`;
  return [counts, ...unpaid].join('\n');
}

/** Plays the model: it reads the policy and the schema, writes one script, and reports from what it is sent. */
export const expensesModel: ModelScript = [
  { calls: [{ tool: 'read_skill', input: { skill: 'expense-policy' } }, { tool: 'books_schema' }] },
  {
    text: 'I have checked the claims against the policy and the books. report.csv gives the reason for each.',
    calls: [{ tool: 'run_script', input: { name: 'settle_claims', code: SCRIPT, input: { file: 'claims.csv' } } }],
  },
  ({ results: [outcome] }) => account(outcome),
];
