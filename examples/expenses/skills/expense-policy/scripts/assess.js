const RECEIPT_ABOVE_CENTS = 2500;

function refusal({ category, cents, hasReceipt, employed, paidBefore }, caps) {
  if (!employed) return 'Not a current employee';
  if (paidBefore) return 'Already paid';
  if (!(cents > 0)) return 'No amount';
  if (!Object.hasOwn(caps, category)) return 'Category not covered';
  return cents > RECEIPT_ABOVE_CENTS && !hasReceipt ? 'No receipt' : undefined;
}

export default async function assess({ claims }) {
  const caps = JSON.parse(await skills.read('expense-policy', 'references/caps.json'));
  const seen = new Set();
  return claims.map((claim) => {
    const reason = seen.has(claim.id) ? 'Listed twice' : refusal(claim, caps);
    seen.add(claim.id);
    if (reason !== undefined) return { cents: 0, reason };
    const cents = Math.min(claim.cents, caps[claim.category]);
    return { cents, reason: cents < claim.cents ? 'Paid up to the cap' : 'Within policy' };
  });
}
