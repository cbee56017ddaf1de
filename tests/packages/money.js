import currency from "currency.js";
import Decimal from "decimal.js";
import { allocate, dinero, multiply, toDecimal } from "dinero.js";
import { USD } from "dinero.js/currencies";

import { held } from "./hold.js";

export default held(() => {
  const price = dinero({ amount: 1003, currency: USD });
  return {
    decimal: [new Decimal("0.1").plus("0.2"), new Decimal(2).sqrt(), new Decimal("1.005").toFixed(2)],
    currency: [currency("$1,234.56").multiply(1.07).format(), currency(10).distribute(3)],
    dinero: [allocate(price, [1, 1, 1]).map((part) => toDecimal(part)), multiply(price, { amount: 107, scale: 2 })],
  };
});
