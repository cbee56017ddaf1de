import type { Schemas } from "@satay/client";
import type { JSX } from "preact";
import { plural, shortId } from "../lib/format";
import { Notice } from "../ui/Notice";
import { useSome } from "../ui/parts";

type Call = Schemas["SentCall"];

function Calls({ calls, of, children }: { calls: Call[]; of: string; children: string }): JSX.Element | null {
  const [shown, more] = useSome(calls, 8, 100);
  if (calls.length === 0) return null;
  return (
    <p>
      {children}:
      {shown.map(({ run_id: id, identity }) => (
        <span key={`${id} ${identity}`}> <code>{identity}</code>{id !== of && ` of the child ${shortId(id)}`}</span>
      ))}
      {more}
    </p>
  );
}

/** What a dry run says that a fork or retry of the run `of` would send for a second time. */
export function SentAgain({ plan, of }: {
  plan: Pick<Schemas["RunWithPlan"], "would_send" | "may_send">; of: string;
}): JSX.Element {
  const { would_send: sure = [], may_send: possible = [] } = plan;
  const repeated = sure.filter((call) => !call.same_key);
  return (
    <Notice tone={repeated.length > 0 ? "warn" : "quiet"} icon="send">
      <strong>
        {sure.length > 0 ? `It sends ${plural(sure.length, "call")} again` : "It begins by sending no call again"}
      </strong>
      <Calls calls={repeated} of={of}>Under new idempotency keys, so their effects happen again</Calls>
      <Calls calls={sure.filter((call) => call.same_key)} of={of}>Under the idempotency keys that they had</Calls>
      <Calls calls={possible} of={of}>Perhaps too, if an earlier call ends another way</Calls>
    </Notice>
  );
}
