// A complete handler with a side effect: it charges for an order, once for each call.

import { createServer } from "node:http";
import { parseArgs } from "node:util";
import Database from "libsql";
import { Webhook, WebhookVerificationError } from "standardwebhooks";

/** @import { IncomingMessage } from "node:http" */
/** @typedef {{ charge_id: number, order: string, cents: number }} Receipt */

const MAX_BODY_BYTES = 1 << 20;
const LIMIT_CENTS = 100_000;

const SCHEMA = `CREATE TABLE IF NOT EXISTS charges (
  id       INTEGER PRIMARY KEY,
  key      TEXT NOT NULL UNIQUE,
  order_id TEXT NOT NULL,
  cents    INTEGER NOT NULL
)`;

/** An error in the form that Satay records. */
class Failure extends Error {
  /**
   * @param {number} status
   * @param {string} type
   * @param {string} message
   * @param {{ final: boolean }} options It is final if another attempt would end the same way.
   */
  constructor(status, type, message, { final }) {
    super(message);
    this.status = status;
    this.type = type;
    this.final = final;
  }
}

const { values: flags } = parseArgs({
  options: { addr: { type: "string", default: "127.0.0.1:9000" }, db: { type: "string", default: "charges.db" } },
});
if (!process.env.SIGNING_SECRET) {
  console.error("set SIGNING_SECRET to one of the service's SATAY_SIGNING_SECRETS");
  process.exit(1);
}
const webhook = new Webhook(process.env.SIGNING_SECRET);
const db = new Database(flags.db);
db.exec(`PRAGMA synchronous = FULL; PRAGMA busy_timeout = 5000; ${SCHEMA}`);

/**
 * @param {IncomingMessage} request
 * @returns {Promise<Receipt>}
 */
async function charge(request) {
  const body = await read(request);
  const headers = /** @type {Record<string, string>} */ (request.headers);
  let input;
  try {
    input = /** @type {Partial<Receipt> | undefined} */ (webhook.verify(body, headers));
  } catch (error) {
    // This is not final: once the secrets agree again, the next attempt succeeds.
    if (error instanceof WebhookVerificationError) {
      throw new Failure(401, "SignatureError", "the signature is wrong or too old", { final: false });
    }
    if (!(error instanceof SyntaxError)) throw error;
  }
  const { order, cents = 0 } = input ?? {};
  if (typeof order !== "string" || !/^[\w-]{1,64}$/.test(order) || !Number.isInteger(cents) || cents <= 0) {
    throw new Failure(422, "InvalidCharge", "send an order id and whole cents", { final: true });
  }
  if (cents > LIMIT_CENTS) throw new Failure(402, "CardDeclined", "the amount is over the limit", { final: true });

  // webhook-id equals Idempotency-Key, and is the one of the two that the signature covers.
  const charged = record(headers["webhook-id"], order, cents);
  if (charged.order !== order || charged.cents !== cents) {
    throw new Failure(409, "KeyReused", "this key was used for another charge", { final: true });
  }
  return charged;
}

/**
 * Makes the charge unless its key has one, and gives the key's charge. The key is in the row that is the effect, so no
 * crash can leave one without the other.
 * @param {string} key
 * @param {string} order
 * @param {number} cents
 * @returns {Receipt}
 */
function record(key, order, cents) {
  try {
    const insert = "INSERT INTO charges (key, order_id, cents) VALUES (?, ?, ?) ON CONFLICT (key) DO NOTHING";
    db.prepare(insert).run(key, order, cents);
    const select = 'SELECT id AS charge_id, order_id AS "order", cents FROM charges WHERE key = ?';
    return /** @type {Receipt} */ (db.prepare(select).all(key)[0]);
  } catch (error) {
    console.error(error);
    throw new Failure(503, "DatabaseError", "the charge could not be recorded", { final: false });
  }
}

/**
 * @param {IncomingMessage} request
 * @returns {Promise<Buffer>}
 */
async function read(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (size > MAX_BODY_BYTES) {
    throw new Failure(413, "InvalidCharge", "send a whole body of at most 1 MiB", { final: true });
  }
  return Buffer.concat(chunks);
}

const server = createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/charge") return void response.writeHead(404).end();
  response.setHeader("Content-Type", "application/json");
  try {
    response.end(JSON.stringify(await charge(request)));
  } catch (error) {
    if (!(error instanceof Failure)) {
      console.error(error);
      return void response.writeHead(500).end();
    }
    response.writeHead(error.status, error.final ? { "Satay-Retry": "never" } : {});
    response.end(JSON.stringify({ error: { type: error.type, message: error.message } }));
  }
});

const [host, port] = flags.addr.split(":");
server.listen(Number(port), host, () => {
  const bound = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`The handler is listening on http://${host}:${bound.port}`);
});
