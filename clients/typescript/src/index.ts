export { dataOf, Satay } from "./client.js";
export type { ChainOptions, ClientOptions, FollowOptions, KeyOptions, RequestOptions } from "./client.js";
export { ApiError, ConnectionError, HandlerFailedError, RunFailedError } from "./errors.js";
export { jsonText, parseJson, RawJson, stringifyJson } from "./json.js";
export type { components, operations, paths } from "./schema.js";
export type { FeedOptions } from "./client.js";
export type { FeedItem } from "./types.js";
export { hasEnded } from "./types.js";
export type {
  CompareQuery, EventQuery, ForkRequest, Problem, RecoveryPlan, RetryRequest, Run, RunEvent, RunQuery, RunStatus,
  RunSummary, Schemas, StatsQuery,
} from "./types.js";
