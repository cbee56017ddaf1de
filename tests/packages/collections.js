import { produce } from "immer";
import _ from "lodash";
import { cloneDeep, groupBy, isEqual, merge, orderBy } from "lodash-es";

import { held } from "./hold.js";

const orders = [{ id: 1, to: "sg", cents: 30 }, { id: 2, to: "de", cents: 10 }, { id: 3, to: "sg", cents: 20 }];

export default held(() => {
  const state = { orders, paid: [] };
  const next = produce(state, (draft) => void draft.paid.push(draft.orders.pop()));
  const rich = { at: new Date(5), by: new Map([["a", new Set([1])]]), bytes: new Uint8Array([1]) };
  return {
    lodash: [
      _(orders).groupBy("to").mapValues((all) => _.sumBy(all, "cents")).value(), _.chunk(_.range(5), 2),
      _.camelCase("Déjà vu_now"), _.get(state, "orders[1].to"), _.isEqual(_.cloneDeep(rich), rich),
      [_.isFunction(async () => {}), _.isPlainObject({}), _.isNative(Map), _.isError(new DOMException())],
    ],
    lodashES: [groupBy(orders, "to"), orderBy(orders, "cents"), merge({}, state), isEqual(cloneDeep(rich), rich)],
    immer: [state, next, Object.isFrozen(next.paid)],
    random: _.shuffle(_.range(20)),
  };
});
