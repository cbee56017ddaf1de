import * as v from "valibot";
import * as yup from "yup";
import { z } from "zod";

import { held } from "./hold.js";

const ORDERS = [
  { site: "https://bücher.example/a?b=c", blob: "aGk=", mail: "a@example.com", cents: "42" },
  { site: "http://", blob: "aGk", mail: "a@", cents: "-1.5" },
];

export default held(async () => {
  const byZod = z.object({ site: z.url(), blob: z.base64(), mail: z.email(), cents: z.coerce.number().int().min(0) });
  const byValibot = v.object({ site: v.pipe(v.string(), v.url()), mail: v.pipe(v.string(), v.email()) });
  const byYup = yup.object({ mail: yup.string().email(), cents: yup.number().integer().positive() });
  return {
    zod: [ORDERS.map((order) => byZod.safeParse(order)).map(({ data, error }) => data ?? error.issues),
      z.toJSONSchema(byZod)],
    valibot: ORDERS.map((order) => v.safeParse(byValibot, order)).map(({ output, issues }) =>
      issues ? v.flatten(issues) : output),
    yup: await Promise.all(ORDERS.map((order) =>
      byYup.validate(order, { abortEarly: false }).catch((error) => error.errors))),
  };
});
