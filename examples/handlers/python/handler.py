"""A complete handler with a side effect: it charges for an order, once for each call."""

import argparse
import base64
import hmac
import json
import logging
import os
import re
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypedDict

MAX_BODY_BYTES = 1 << 20
LIMIT_CENTS = 100_000
MAX_AGE_SECONDS = 300

SCHEMA = """CREATE TABLE IF NOT EXISTS charges (
    id       INTEGER PRIMARY KEY,
    key      TEXT NOT NULL UNIQUE,
    order_id TEXT NOT NULL,
    cents    INTEGER NOT NULL
)"""

log = logging.getLogger(__name__)


class Receipt(TypedDict):
    charge_id: int
    order: str
    cents: int


@dataclass
class ChargeError(Exception):
    """An error in the form that Satay records. It is final if another attempt would end the same way."""

    status: int
    type: str
    message: str
    final: bool


def is_signed(secret: bytes, headers: Message, body: bytes) -> bool:
    """Check a request by the Standard Webhooks scheme. During a rotation it has several signatures."""
    timestamp = headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", timestamp) or abs(time.time() - int(timestamp)) > MAX_AGE_SECONDS:
        return False
    signed = f"{headers.get('webhook-id', '')}.{timestamp}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(secret, signed, "sha256"))
    return any(hmac.compare_digest(expected, given) for given in headers.get("webhook-signature", "").encode().split())


def parse(body: bytes) -> tuple[str, int]:
    try:
        payment = json.loads(body)
    except ValueError:
        payment = None
    match payment:
        case {"order": str(order), "cents": cents} if (
            re.fullmatch(r"[\w-]{1,64}", order, re.ASCII) and type(cents) is int and cents > 0
        ):
            return order, cents
    raise ChargeError(422, "InvalidCharge", "send an order id and whole cents", final=True)


def record(file: str, key: str, order: str, cents: int) -> Receipt:
    """Make the charge unless its key has one, and give the key's charge.

    The key is in the row that is the effect, so no crash can leave one without the other.
    """
    try:
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(
                "INSERT INTO charges (key, order_id, cents) VALUES (?, ?, ?) ON CONFLICT (key) DO NOTHING",
                (key, order, cents),
            )
            row = db.execute("SELECT id, order_id, cents FROM charges WHERE key = ?", (key,)).fetchone()
    except sqlite3.Error as error:
        log.exception("record a charge")
        raise ChargeError(503, "DatabaseError", "the charge could not be recorded", final=False) from error
    return Receipt(charge_id=row[0], order=row[1], cents=row[2])


class Server(ThreadingHTTPServer):
    request_queue_size = 256  # The default, 5, is too few for a fan-out.
    secret: bytes
    file: str


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def do_POST(self) -> None:
        if self.path != "/charge":
            self.send_error(404)
            return
        try:
            self.answer(200, self.charge())
        except ChargeError as error:
            self.answer(error.status, {"error": {"type": error.type, "message": error.message}}, final=error.final)

    def charge(self) -> Receipt:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            raise ChargeError(413, "InvalidCharge", "send a whole body of at most 1 MiB", final=True)
        body = self.rfile.read(int(length))
        # This is not final: once the secrets agree again, the next attempt succeeds.
        if not is_signed(self.server.secret, self.headers, body):
            raise ChargeError(401, "SignatureError", "the signature is wrong or too old", final=False)
        order, cents = parse(body)
        if cents > LIMIT_CENTS:
            raise ChargeError(402, "CardDeclined", "the amount is over the limit", final=True)
        # webhook-id equals Idempotency-Key, and is the one of the two that the signature covers.
        charged = record(self.server.file, self.headers.get("webhook-id", ""), order, cents)
        if (charged["order"], charged["cents"]) != (order, cents):
            raise ChargeError(409, "KeyReused", "this key was used for another charge", final=True)
        return charged

    def answer(self, status: int, value: object, *, final: bool = False) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if final:
            self.send_header("Satay-Retry", "never")
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--addr", default="127.0.0.1:9000", help="where to listen")
    parser.add_argument("--db", default="charges.db", help="the SQLite file")
    flags = parser.parse_args()
    secret = base64.b64decode(os.environ.get("SIGNING_SECRET", "").removeprefix("whsec_"))
    if not secret:
        sys.exit("set SIGNING_SECRET to one of the service's SATAY_SIGNING_SECRETS")
    with closing(sqlite3.connect(flags.db)) as db:
        db.execute(SCHEMA)

    host, port = flags.addr.split(":")
    with Server((host, int(port)), Handler) as server:
        server.secret, server.file = secret, flags.db
        print(f"The handler is listening on http://{host}:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
