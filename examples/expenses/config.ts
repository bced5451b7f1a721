import { type Config, defineAgent, defineConfig, defineTool, loadSkills, sensitive, ToolError, z } from 'countersign';
import { sqlQuery, sqlTools } from 'countersign/tools';
import type { Books } from './books.ts';

export function expensesConfig(books: Books): Config {
  // A free query could rename or slice a column, so it is kept from the accounts, and a fixed one marks them.
  const sql = sqlTools({ name: 'books', url: books.path, hide: ['employees.account', 'payments.account'] });
  const listAccounts = sqlQuery({
    name: 'list_accounts',
    description: 'The bank account of each employee.',
    url: books.path,
    sql: 'select id as employee, account from employees',
    row: z.object({ employee: z.string(), account: sensitive(z.string()) }),
  });

  const reimburse = defineTool({
    name: 'reimburse',
    description: "Pays one expense claim to the employee's account.",
    effect: 'destructive',
    input: z.object({
      claim: z.string(),
      employee: z.string(),
      account: z.string().describe('From list_accounts'),
      cents: z.int().positive().describe('In euro cents'),
    }),
    approval: { approvers: ['finance@example.com'] },
    amount: ({ cents }) => ({ currency: 'EUR', minor: cents }),
    preview: ({ employee, account }) => {
      if (account !== books.accountOf(employee)) throw new ToolError(`${account} is not the account of ${employee}.`);
      return { account: 'the one on file' };
    },
    summary: ({ claim, employee, account }) => `${claim}, employee ${employee}, to ${account}`,
    key: ({ claim }) => claim,
    idempotent: true,
    run: (payment, { idempotencyKey }) => books.pay(payment, idempotencyKey),
  });

  return defineConfig({
    agents: [
      defineAgent({
        name: 'expenses',
        instructions: 'You check expense claims against the policy and the books, and reimburse what is owed.',
        tools: [...sql, listAccounts, reimburse],
        skills: loadSkills(new URL('skills', import.meta.url)),
        limits: { turns: 15, dollars: 2 },
      }),
    ],
  });
}
