const GOODS = ['Oats', 'Lentils', 'Rice', 'Tea', 'Coffee', 'Honey', 'Olives', 'Flour', 'Cocoa', 'Almonds'];
const KINDS = ['Organic', 'Classic', 'Premium', 'Everyday', 'Fine'];
const SIZES = ['250 g', '500 g', '1 kg', '5 kg'];
const SUPPLIERS = ['Harbour Foods', 'Upland Mills', 'Riverside Growers', 'Northern Pantry', 'Orchard Wholesale'];

/** A made-up shop of 200 products, the same each time, in the two Northwind tables that the example reads. */
export function seedSql(): string {
  let state = 7;
  const random = (below: number): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
  const names = GOODS.flatMap((good) => KINDS.flatMap((kind) => SIZES.map((size) => `${kind} ${good}, ${size}`)));
  const products = names.map((name, index) => {
    const level = 10 + 5 * random(5);
    const stock = random(16) === 0 ? random(level) : level + random(80);
    const onOrder = random(4) === 0 ? 40 : 0;
    const discontinued = random(12) === 0 ? 1 : 0;
    const price = (150 + random(3000)) / 100;
    return `(${index + 1}, '${name}', ${1 + random(SUPPLIERS.length)}, ${price}, ${stock}, ${onOrder}, ${level}, '${discontinued}')`;
  });
  return `
    create table Suppliers (SupplierID integer primary key, CompanyName text not null, Country text);
    insert into Suppliers values ${SUPPLIERS.map((name, index) => `(${index + 1}, '${name}', 'USA')`).join(', ')};
    create table Products (
      ProductID integer primary key, ProductName text not null, SupplierID integer, UnitPrice numeric,
      UnitsInStock integer, UnitsOnOrder integer, ReorderLevel integer, Discontinued text not null);
    insert into Products values ${products.join(', ')};`;
}
