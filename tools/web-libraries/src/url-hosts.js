/**
 * Stands in for tr46, whose tables are large. By the URL Standard, they only lower the case of a domain that is ASCII
 * and has no label in Punycode.
 * @param {string} domain
 * @param {object} options
 */
export function toASCII(domain, options) {
  return /[^ -~]|(^|\.)xn--/i.test(domain) ? platform.part("idna").toASCII(domain, options) : domain.toLowerCase();
}
