import type { JSX } from "preact";
import type { TreeNode } from "../lib/api";
import { plural } from "../lib/format";
import { here } from "../lib/route";

export function StepLink({ node }: { node: TreeNode }): JSX.Element {
  const words = node.kind === "call" ? "See the attempts" : "See the step";
  return <a class="button" href={here({ step: node.identity, tab: null })}>{words}</a>;
}

/** The sentence that ends a notice about one of several steps. */
export const others = (nodes: TreeNode[], what: string): string =>
  (nodes.length > 1 ? ` ${plural(nodes.length - 1, "other step")} ${what}.` : "");
