import { z } from 'countersign';

export const CURRENCIES = ['EUR', 'USD'] as const;
export const Currency = z.enum(CURRENCIES);
export type Currency = z.output<typeof Currency>;

export const Invoice = z.object({
  id: z.string(),
  supplier: z.string(),
  account: z.string(),
  currency: Currency,
  cents: z.int(),
  flag: z.enum(['not delivered', 'part delivered', 'new bank account']).nullable(),
});
export type Invoice = z.output<typeof Invoice>;

const PLACES = ['Harbour', 'Upland', 'Riverside', 'Northern', 'Orchard', 'Summit'];
const TRADES = ['Freight', 'Packaging', 'Tooling', 'Print', 'Electrical'];

/** By position: what gives an approver cause to strike or to change a line, in each tier. */
const FLAGS = new Map<number, Invoice['flag']>([
  ...[7, 58, 133, 204, 271].map((position) => [position, 'not delivered'] as const),
  ...[40, 190].map((position) => [position, 'not delivered'] as const),
  [120, 'part delivered'],
  [250, 'new bank account'],
]);

/** 300 made-up invoices, the same each time. Every tenth is large. */
export function generateInvoices(): Invoice[] {
  let state = 11;
  const random = (below: number): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
  const suppliers = PLACES.flatMap((place) => TRADES.map((trade) => `${place} ${trade}`));
  return Array.from({ length: 300 }, (_, index) => {
    const position = index + 1;
    const supplier = random(suppliers.length);
    return {
      id: `INV-${1000 + position}`,
      supplier: suppliers[supplier] ?? '',
      account: `TEST-${40_000_000 + supplier * 104_729}`,
      currency: supplier % 3 === 0 ? 'USD' : 'EUR',
      cents: position % 10 === 0 ? 1_000_000 + random(4_000_000) : 2_000 + random(498_000),
      flag: FLAGS.get(position) ?? null,
    };
  });
}

export function money(currency: Currency, cents: number): string {
  return `${currency} ${(cents / 100).toLocaleString('en-US', { minimumFractionDigits: 2 })}`;
}
