/**
 * What the Go side offers; host.go lists the other half. A function that finds a limit passed does not return.
 *
 * @typedef {object} Host
 * @property {(input: unknown, name: string) => string} stage Encodes the input of the call or child that comes next,
 *   and gives the name to make it under.
 * @property {(kind: string, name: string, ordinal: number, key: string, terms: string, map: number | undefined,
 *   mapSite: Error | undefined, shield: boolean, detach: boolean, seconds: number | undefined,
 *   until: number | undefined, anyEvent: boolean | undefined) => Promise<any>} command Emits a command, and promises
 *   its outcome. A wait's terms are its event types joined by NUL, those of a call or child its start options, and
 *   those of a send its run.
 * @property {(result: unknown) => void} complete
 * @property {(input: unknown) => never} continueAsNew
 * @property {(type: string, message: string, stack: string, command: number, details: string) => void} fail
 * @property {(kind: "state" | "emit" | "labels", name: string, value: unknown) => void} note
 * @property {() => boolean} mayListen Says whether a handler may still begin.
 * @property {(wait: number) => void} noteListener Says that a wait's event goes to a handler.
 * @property {(handler: Function, event: Promise<unknown>) => void} noteRejected Gives a handler's rejected wait.
 * @property {(wait: number, handling: Promise<void>) => void} noteHandler Gives the promise of that handler's end.
 * @property {(wait: number, value: unknown) => void} reply
 * @property {(type: string, message: string, stack: string, command: number, details: string, wait: number) => void}
 *   replyError
 * @property {(promise: Promise<unknown>, commandsBefore: number) => void} noteCallback
 * @property {(race: Promise<unknown>, then: Function, settled: () => void) => void} watchRace
 * @property {(race: Promise<unknown>) => void} raceSettled
 * @property {(command: number, callback: unknown) => ((value: unknown) => void) | undefined} noteTimeout
 * @property {(settler: unknown) => boolean} isReject
 * @property {(command: unknown) => void} clear Says that nothing will follow from a timer.
 * @property {(command: unknown) => void} mayDrop Says that dropping a timer at the end of the run needs no warning.
 * @property {(items: unknown[], compare: Function) => unknown[]} sort Gives a sorted copy.
 * @property {(json: string) => boolean} hasLongInteger
 * @property {(value: unknown) => string} show Gives JSON for any value, with a note in place of what has none.
 * @property {(key: string) => void} checkKey
 * @property {(count: number) => void} checkItems
 * @property {(item: string) => void} itemFailed
 * @property {(map: number, items: number) => boolean} beginMap Says whether the map's items are to be tallied.
 * @property {(map: number, index: number, type?: string, message?: string, command?: number) => void} tallyEnd Says
 *   that an item has given a result, or what it threw.
 * @property {(item: string, enclosing?: string, map?: number) => void} enterItem Names the map item on whose behalf
 *   code runs from here on. When an item begins, it is also given the item around it and the ordinal of its map.
 * @property {() => string} item
 * @property {(level: string, ...args: unknown[]) => void} log
 * @property {(path: string) => any} load Runs a library, and gives its exports.
 * @property {() => number} now
 * @property {() => number} random
 * @property {() => string} uuid
 * @property {() => string} runId
 * @property {(name: string) => boolean} patched
 * @property {() => number | null} scheduledAt
 */

/** @type {Host} */
export const host = Reflect.get(globalThis, "host");
Reflect.deleteProperty(globalThis, "host");
