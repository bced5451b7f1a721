/** One job as a model might write it on three days: other names, layout, quotes, comments and types. */
export const REWRITES: ((margin: number) => string)[] = [
  (margin) => `const ids = await tools.list_product_ids();
const products = await mapLimit(ids, 32, (id) => tools.get_product({ id }));
const low = products.filter((p) => !p.discontinued && p.inStock + p.onOrder - p.reorderLevel < ${margin});
for (const [supplierId, short] of Map.groupBy(low, (p) => p.supplierId)) {
  const items = short.map((p) => ({ productId: p.id, quantity: p.reorderLevel * input.fillTo - p.inStock - p.onOrder }));
  propose.create_purchase_order({ supplierId, items });
}
return { checked: products.length, low: low.map((p) => p.id) };`,

  (margin) => `const all: number[] = await tools["list_product_ids"]()
const rows = await mapLimit(all, 32, n => tools.get_product({ id: n }))
const needed = rows.filter(
  r => !r["discontinued"] && r.inStock + r.onOrder - r.reorderLevel < ${margin}
)
for (const [who, list] of Map.groupBy(needed, r => r.supplierId)) {
  const order = list.map(r => ({
    "productId": r.id,
    "quantity": r.reorderLevel * input.fillTo - r.inStock - r.onOrder
  }))
  propose.create_purchase_order({ supplierId: who, items: order })
}
return { checked: rows.length, low: needed.map(r => r.id) }`,

  (margin) => `const productIds = await tools.list_product_ids();
const catalogue = await mapLimit(productIds, 32, (id) => tools.get_product({ id }));

// Units on order count as stock.
const short = catalogue.filter((item) => !item.discontinued && item.inStock + item.onOrder - item.reorderLevel < ${margin});

// One order for each supplier.
for (const [supplierId, products] of Map.groupBy(short, (item) => item.supplierId)) {
  const items = products.map((item) => ({
    productId: item.id,
    quantity: item.reorderLevel * input.fillTo - item.inStock - item.onOrder,
  }));
  propose.create_purchase_order({ supplierId, items });
}
return { checked: catalogue.length, low: short.map((item) => item.id) };`,
];
