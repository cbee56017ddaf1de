import Mustache from "mustache";
import qs from "qs";
import semver from "semver";
import YAML from "yaml";

import { held } from "./hold.js";

export default held(() => ({
  mustache: Mustache.render("{{#to}}Dear {{name}}, {{/to}}{{^cc}}only you{{/cc}}", { to: [{ name: "<Zoë>" }] }),
  qs: [qs.parse("a[b][]=1&a[b][]=%E2%82%AC&c"), qs.stringify({ items: [{ sku: "é 1" }], at: new Date(0) })],
  semver: [semver.maxSatisfying(["1.2.3", "1.10.0", "2.0.0"], "^1.2"), semver.inc("1.0.0-rc.1", "prerelease")],
  yaml: [YAML.parse("a: &x [1, no, 0x10]\nb: *x\nc: |\n  text\n"), YAML.stringify({ a: ["1", null, { b: "x: y" }] })],
}));
