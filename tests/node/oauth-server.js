// Serves OAuth 2 tokens on loopback to one client, whose id and secret are its arguments. It prints its URL, and stops
// when its input ends.

import { once } from "node:events";
import { createServer } from "node:http";

import Provider from "oidc-provider";

const [id, secret] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;
console.log(url);

const provider = new Provider(url, {
  clients: [{
    client_id: id, client_secret: secret, grant_types: ["client_credentials"], redirect_uris: [], response_types: [],
  }],
  features: { clientCredentials: { enabled: true }, introspection: { enabled: true }, revocation: { enabled: true } },
  scopes: ["invoices:read", "invoices:write"],
  ttl: { ClientCredentials: 600 },
});
server.on("request", provider.callback());
process.stdin.on("end", () => process.exit()).resume();
