// The locale data of FormatJS, cut into its members so that regions can share them.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";

const SERVICES = ["NumberFormat", "ListFormat", "RelativeTimeFormat"];

/** @param {string} service @param {string} locale */
function read(service, locale) {
  const { language, script, region } = new Intl.Locale(locale).maximize();
  const folder = join(import.meta.dirname, `../node_modules/@formatjs/intl-${service.toLowerCase()}/locale-data`);
  const path = [locale, `${language}-${script}-${region}`, `${language}-${script}`, language]
    .map((name) => join(folder, `${name}.js`)).find(existsSync);
  let found;
  const receiver = { __addLocaleData: (/** @type {{data: object}} */ { data }) => (found = data) };
  runInNewContext(readFileSync(path, "utf8"), { Intl: { [service]: receiver } });
  return found;
}

/** @param {import("./table.js").Table} table @param {string} locale */
export function recordFormatJS(table, locale) {
  for (const service of SERVICES) {
    const data = read(service, locale);
    table.set(service, Object.keys(data));
    for (const [name, value] of Object.entries(data)) table.set(`${service} ${name}`, value);
  }
}
