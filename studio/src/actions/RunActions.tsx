import { hasEnded } from "@satay/client";
import type { JSX } from "preact";
import { useIsAdmin, useMayRun, type Run, type Tree, type TreeNode } from "../lib/api";
import { isOpenWait } from "../run/Notices";
import type { Closable } from "../ui/Dialog";
import { Button } from "../ui/parts";
import { CancelDialog } from "./CancelDialog";
import { EventDialog } from "./EventDialog";
import { ForkDialog } from "./ForkDialog";
import { PauseDialog, ResumeDialog } from "./PauseDialog";
import { RetryDialog } from "./RetryDialog";
import { UpgradeDialog } from "./UpgradeDialog";

export type Action =
  | { kind: "cancel" | "retry" | "pause" | "resume" | "upgrade" }
  | { kind: "event" | "fork"; node: TreeNode | undefined };

/** The buttons for what the token may do to a run as it stands. */
export function RunActions({ run, tree, act }: {
  run: Run; tree: Tree; act: (action: Action) => void;
}): JSX.Element | null {
  const mayRun = useMayRun();
  const isAdmin = useIsAdmin();
  if (!mayRun) return null;
  if (hasEnded(run)) {
    const hasFailure = run.status !== "completed" || tree.nodes.some(({ status }) => status === "failed");
    return (
      <>
        <Button icon="fork" onClick={() => act({ kind: "fork", node: undefined })}>Fork</Button>
        {hasFailure && !run.retried_as && (
          <Button icon="retry" primary onClick={() => act({ kind: "retry" })}>Retry</Button>
        )}
      </>
    );
  }
  return (
    <>
      <Button icon="send" onClick={() => act({ kind: "event", node: tree.nodes.find(isOpenWait) })}>
        Send an event
      </Button>
      {isAdmin && <Button icon="swap" onClick={() => act({ kind: "upgrade" })}>Upgrade</Button>}
      {isAdmin && (run.pause
        ? <Button icon="play" primary onClick={() => act({ kind: "resume" })}>Resume</Button>
        : <Button icon="pause" onClick={() => act({ kind: "pause" })}>Pause</Button>)}
      <Button icon="stopped" onClick={() => act({ kind: "cancel" })}>
        {run.cancelling ? "Stop the clean-up" : "Cancel"}
      </Button>
    </>
  );
}

interface DialogProps extends Closable {
  action: Action;
  run: Run;
  tree: Tree;
  /** The run's input as JSON, once it has been read. */
  input: string | undefined;
}

export function RunDialog({ action, run, tree, input, onClose }: DialogProps): JSX.Element | null {
  const props = { run, onClose };
  switch (action.kind) {
    case "cancel": return <CancelDialog {...props} />;
    case "retry": return <RetryDialog {...props} />;
    case "pause": return <PauseDialog {...props} />;
    case "resume": return <ResumeDialog {...props} />;
    case "upgrade": return <UpgradeDialog {...props} />;
    case "event": return <EventDialog {...props} waits={tree.nodes.filter(isOpenWait)} wait={action.node} />;
    case "fork": return input === undefined ? null : <ForkDialog {...props} input={input} before={action.node} />;
  }
}
