// NumberFormat, PluralRules, ListFormat and RelativeTimeFormat, which FormatJS provides. This file gives it each
// locale's data on first use, and refuses what it would pass over in silence.

import { EDITION } from "./edition.js";
import { findLocale, platform, readOptions, refuse, resolvedTag } from "./locale.js";

/** @type {any} The Intl that FormatJS sees, which workflow code cannot change. It is given only canonical tags. */
const inner = { getCanonicalLocales: (tags = []) => [tags].flat() };
const added = new Set();

/** @param {string} service @param {any} locale */
function prepare(service, locale) {
  if (service === "RelativeTimeFormat") prepare("NumberFormat", locale);
  if (!inner[service]) platform.load(`${EDITION}/${service === "NumberFormat" ? "numbers" : "words"}`)(inner);
  const members = locale.formatjs(service), key = service + locale.name;
  if (!members || added.has(key)) return;
  const data = Object.fromEntries(members.map((name) => [name, locale.formatjs(`${service} ${name}`)]));
  inner[service].__addLocaleData({ locale: locale.name, data });
  added.add(key);
}

/**
 * Gives a function that makes what lies behind an instance of a service.
 * @param {string} service
 * @param {string[]} methods
 */
export const fromFormatJS = (service, methods) => (/** @type {unknown} */ locales, /** @type {unknown} */ given) => {
  const locale = findLocale(locales), options = readOptions(given);
  prepare(service, locale);
  const tag = locale.keys.nu ? `${locale.name}-u-nu-${locale.keys.nu}` : locale.name;
  const instance = new inner[service](tag, options);
  const { numberingSystem } = instance.resolvedOptions(), asked = options.numberingSystem ?? locale.keys.nu;
  if (numberingSystem && asked !== undefined && `${asked}` !== numberingSystem) {
    refuse(`The numbering system ${asked} in ${locale.tag}`);
  }
  return {
    ...Object.fromEntries(methods.map((name) => [name, instance[name].bind(instance)])),
    resolvedOptions: () => ({
      ...instance.resolvedOptions(), locale: resolvedTag(locale, { nu: numberingSystem }, service),
    }),
  };
};
