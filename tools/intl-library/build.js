// Builds internal/script/libraries/EDITION: "npm ci --ignore-scripts && npm run build" in this folder, with the Node
// that is named below. Give the names of steps to run only those.
//
// Runs replay on these files, so a released edition never changes. To change a source, a package or the zone data,
// raise EDITION and name it in a new engine version.
/* global process */

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

import { recordCollation } from "./record/collation.js";
import { recordDates, unrecordedCycles } from "./record/dates.js";
import { recordFormatJS } from "./record/formatjs.js";
import { aliases, families } from "./record/locales.js";
import { Table } from "./record/table.js";
import { recordZoneNames, recordZones } from "./record/zones.js";
import { EDITION } from "./src/edition.js";

const NODE = "26.10.0, ICU 78.3";
const SERVICES = ["Collator", "DateTimeFormat", "ListFormat", "NumberFormat", "PluralRules", "RelativeTimeFormat"];
const here = import.meta.dirname, target = join(here, "../../internal/script/libraries", EDITION);

/** @param {string} name @param {string} text */
const write = (name, text) => writeFileSync(join(target, name + ".gz"), gzipSync(text, { level: 9 }));

/**
 * Sorted, the entries of all locales for one key lie side by side, where they compress well.
 * @param {string} name @param {string[]} lines
 */
const writeTable = (name, lines) => write(name + ".tsv", lines.sort().join(""));

/** Gives the lines of all locales. @param {(table: Table, locale: string) => void} record */
function eachLocale(record) {
  return families.flatMap((family) => {
    let parent;
    return family.flatMap((locale) => {
      const table = new Table();
      record(table, locale === "ar-001" ? "ar" : locale);
      const lines = table.lines(locale, parent);
      parent ??= table;
      return lines;
    });
  });
}

/** Changes to FormatJS: the files, and the function to whose start a statement is added. */
const CHANGES = [
  // It follows a proposal by which "1.50" keeps its zero, and Node does not.
  [/intl-(numberformat.index|pluralrules.polyfill-force)\.js$/, "FormatNumericToString",
    "digitCount = fractionDigitCount = 0;"],
  // Its best fit needs large tables, and it is only ever asked for locales that it has.
  [/intl-localematcher.index\.js$/, "ResolveLocale", 'options = { ...options, localeMatcher: "lookup" };'],
];

/** @type {import("esbuild").Plugin} */
const adaptFormatJS = {
  name: "formatjs",
  setup(bundler) {
    for (const [filter, name, statement] of CHANGES) {
      bundler.onLoad({ filter }, ({ path }) => {
        const source = readFileSync(path, "utf8");
        const contents = source.replace(new RegExp(`^function ${name}\\(.*`, "m"), "$&" + statement);
        if (contents === source) throw new Error(`${path} has no function ${name}`);
        return { contents };
      });
    }
  },
};

/** @param {string} part @param {import("esbuild").BuildOptions} options */
async function bundle(part, options) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: here, bundle: true, write: false, metafile: true, target: "es2023", legalComments: "none",
    minifyWhitespace: true, minifySyntax: true, ...options,
  });
  write(part + ".js", outputFiles[0].text);
  return Object.keys(metafile.inputs).flatMap((input) => /^node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
}

/**
 * Bundles packages as a function that adds them to an Intl of their own.
 * @param {string} part @param {string} contents
 */
const polyfill = (part, contents) => bundle(part, {
  stdin: { contents, resolveDir: here }, format: "esm", plugins: [adaptFormatJS],
  banner: { js: "var library = (Intl) => { const globalThis = { Intl };" }, footer: { js: "};" },
});

/** @param {string} folder */
function notice(folder) {
  const read = (/** @type {string} */ name) => readFileSync(join(here, folder, name), "utf8");
  const { name, version } = JSON.parse(read("package.json"));
  const licence = readdirSync(join(here, folder)).find((file) => /^licen[cs]e/i.test(file));
  return `== ${name} ${version}\n\n${read(licence).trim()}\n`;
}

/** Regions sort as their language does, but for these. @param {string} locale */
const sortsAs = (locale) => (/^zh-(TW|HK)/.test(locale) ? "zh-TW" : families.find((f) => f.includes(locale))[0]);

const steps = {
  async code() {
    const words = [
      ...["pluralrules", "listformat", "relativetimeformat"].map((name) => `${name}/polyfill-force`),
      ...[...families.map(([first]) => first.split("-")[0]), "pt-PT"].map((tag) => `pluralrules/locale-data/${tag}`),
    ];
    const packages = await Promise.all([
      bundle("intl", { entryPoints: ["src/index.js"], globalName: "library" }),
      polyfill("numbers",
        `import { NumberFormat } from "@formatjs/intl-numberformat"; Intl.NumberFormat = NumberFormat;`),
      polyfill("words", words.map((path) => `import "@formatjs/intl-${path}.js";`).join("")),
    ]);
    const notices = [...new Set([...packages.flat(), "node_modules/moment-timezone"])].sort().map(notice);
    const unicode = `== The data of CLDR and ICU\n\n${readFileSync(join(here, "UNICODE-LICENSE.txt"), "utf8")}`;
    writeFileSync(join(target, "NOTICES.txt"), [unicode, ...notices].join("\n"));
  },
  formatjs: () => writeTable("formatjs", eachLocale(recordFormatJS)),
  dates: () => writeTable("dates", eachLocale(recordDates)),
  zones() {
    const { table, names } = recordZones();
    writeTable("zones", [...table.lines(), ...eachLocale((t, locale) => recordZoneNames(t, locale, names))]);
  },
  collation() {
    const root = recordCollation("en-US", true), lines = root.lines("en-US"), orders = new Table();
    const known = new Map([[recordCollation("en-US", false).lines().join(), "en-US"]]);
    for (const locale of new Set(families.flat().map(sortsAs))) {
      const table = recordCollation(locale, /^(ja|ko|zh)-/.test(locale)), content = table.lines().join();
      if (!known.has(content)) {
        known.set(content, locale);
        lines.push(...table.lines(locale));
      }
      orders.set(`order ${locale}`, known.get(content));
    }
    writeTable("collation", [...lines, ...orders.lines()]);
  },
  index() {
    const index = new Table();
    for (const tag of [...families.flat(), ...Object.keys(aliases)]) {
      const name = aliases[tag] ?? tag, [parent] = families.find((f) => f.includes(name));
      const resolved = Object.fromEntries(SERVICES.map((service) =>
        [service, new Intl[service](tag).resolvedOptions().locale]));
      const weekInfo = new Intl.Locale(tag).getWeekInfo();
      const refusedCycles = unrecordedCycles(tag);
      index.set(tag.toLowerCase(), { tag, name, parent, sortsAs: sortsAs(name), resolved, weekInfo, refusedCycles });
    }
    for (const key of ["currency", "unit"]) index.set("=" + key, Intl.supportedValuesOf(key));
    writeTable("index", index.lines());
  },
};

const running = `${process.versions.node}, ICU ${process.versions.icu}`;
if (running !== NODE) throw new Error(`${EDITION} is recorded from Node ${NODE}, and this is Node ${running}`);
mkdirSync(target, { recursive: true });
for (const step of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(steps)) await steps[step]();
