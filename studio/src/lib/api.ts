import { dataOf, Satay, type Schemas } from "@satay/client";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { setClock } from "./clock";
import { isSendable, token } from "./token";
import { textOf } from "./values";

export type Run = Schemas["Run"];
export type RunSummary = Schemas["RunSummary"];
export type RunFilter = Omit<Schemas["RunFilter"], "label" | "labels" | "status"> & {
  label?: string[];
  status?: Schemas["RunStatus"][];
};
/** A tree's usage is left in its `text`, where the sums have all their digits. */
export type Tree = Omit<Schemas["Tree"], `usage${string}`> & { text: string; hasUsage: boolean };
export type TreeNode = Schemas["Node"];
export type Call = Schemas["Call"];
export type Attempt = Schemas["Attempt"];
export type AttemptSummary = Schemas["AttemptSummary"];
export type RunEvent = Schemas["Event"];
export type Task = Schemas["Task"];
export type Workflow = Schemas["Workflow"];
export type Role = Schemas["Role"];

/** Fires "refused" when the service does not accept the token. */
export const session = new EventTarget();

async function send(request: Request): Promise<Response> {
  const response = await fetch(request);
  if (response.status === 401) session.dispatchEvent(new Event("refused"));
  return response;
}

const serviceUrl = new URL(".", location.href).href.replace(/\/$/, "");

let client: Satay | undefined;

/** The client. It resends nothing by itself, so that the page can say at once that the service is away. */
export function satay(): Satay {
  if (!isSendable(token())) {
    session.dispatchEvent(new Event("refused"));
    throw new Error("the token cannot be sent");
  }
  return (client ??= new Satay({ url: serviceUrl, token: token(), retryFor: 0, fetch: send }));
}

export const Access = createContext<Role>("read");
export const useMayRun = (): boolean => useContext(Access) !== "read";
export const useIsAdmin = (): boolean => useContext(Access) === "admin";

export async function syncClock(signal: AbortSignal): Promise<Schemas["Clock"]> {
  const clock = await dataOf(satay().api.GET("/v1/clock", { signal }));
  setClock(clock);
  return clock;
}

export function listRuns(
  query: RunFilter & { limit: number; cursor?: string }, signal: AbortSignal,
): Promise<Schemas["RunPage"]> {
  return dataOf(satay().api.GET("/v1/runs", { params: { query }, signal }));
}

export async function listWorkflows(signal: AbortSignal): Promise<Workflow[]> {
  return (await dataOf(satay().api.GET("/v1/workflows", { signal }))).workflows;
}

export async function listVersions(name: string, signal: AbortSignal): Promise<Workflow[]> {
  const params = { path: { name } };
  return (await dataOf(satay().api.GET("/v1/workflows/{name}/versions", { params, signal }))).versions;
}

/** The built-in parser takes a twentieth of the client's time, which tells when a tree has thousands of nodes. */
export async function readTree(id: string, signal: AbortSignal): Promise<Tree> {
  const params = { path: { id }, query: { detail: true } };
  const text = await dataOf(satay().api.GET("/v1/runs/{id}/tree", { params, parseAs: "text", signal }));
  const tree = JSON.parse(text) as Schemas["Tree"];
  return { ...tree, text, hasUsage: tree.usage_by_task.length > 0 };
}

export async function readEvent(id: string, seq: number, signal: AbortSignal): Promise<RunEvent> {
  for await (const event of satay().events(id, { after: seq - 1, limit: 1 }, { signal })) return event;
  throw new Error(`the run has no event ${seq}`);
}

/** The first event after `after` that passes a test, or null. */
export async function findEvent(
  id: string, after: number, passes: (event: RunEvent) => boolean, signal: AbortSignal,
): Promise<RunEvent | null> {
  for await (const event of satay().events(id, { after }, { signal })) if (passes(event)) return event;
  return null;
}

/** A run's input, as JSON. If later starts were merged into a run that has not begun, it is only the first one's. */
export async function readInput(id: string, signal: AbortSignal): Promise<{ json: string; partial: boolean }> {
  const params = { path: { id }, query: { limit: 2 } };
  const [created, second] = (await dataOf(satay().api.GET("/v1/runs/{id}/events", { params, signal }))).events;
  if (!created) throw new Error("the run has no event 1");
  const merged = second?.type === "StartMerged";
  const next = merged ? await findEvent(id, second.seq, ({ type }) => type !== "StartMerged", signal) : second;
  const began = next?.type === "WorkflowBegan";
  const holder = began && "input_ref" in next.payload ? next : created;
  return { json: textOf(holder.payload, "input_ref"), partial: merged && !began };
}

/** An idempotency key. `crypto.randomUUID` is missing from a page that is served by plain HTTP from afar. */
export const newKey = (): string => `studio-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;
