// Reads a list of deliveries on stdin, and prints the headers that each one's provider would send with it.

import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";

import { sign } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

/** @typedef {{ Scheme: string, Secret: string, ID: string, Body: string, Age: number }} Delivery */

/** @type {Record<string, (delivery: Delivery, timestamp: number) => string[] | Promise<string[]>>} */
const providers = {
  stripe: ({ Secret, Body }, timestamp) => [
    `Stripe-Signature: ${Stripe.webhooks.generateTestHeaderString({ payload: Body, secret: Secret, timestamp })}`,
  ],
  github: async ({ Secret, ID, Body }) => [
    `X-Hub-Signature-256: ${await sign(Secret, Body)}`,
    `X-GitHub-Delivery: ${ID}`,
  ],
  standard: ({ Secret, ID, Body }, timestamp) => [
    `webhook-signature: v1,AAAA ${new Webhook(Secret).sign(ID, new Date(timestamp * 1000), Body)}`,
    `webhook-timestamp: ${timestamp}`,
    `webhook-id: ${ID}`,
  ],
  // These two follow their providers' documents.
  slack: ({ Secret, Body }, timestamp) => [
    `X-Slack-Signature: v0=${createHmac("sha256", Secret).update(`v0:${timestamp}:${Body}`).digest("hex")}`,
    `X-Slack-Request-Timestamp: ${timestamp}`,
  ],
  shopify: ({ Secret, ID, Body }) => [
    `X-Shopify-Hmac-SHA256: ${createHmac("sha256", Secret).update(Body).digest("base64")}`,
    `X-Shopify-Webhook-Id: ${ID}`,
  ],
};

/** @type {Delivery[]} */
const deliveries = JSON.parse(readFileSync(0, "utf8"));
const now = Math.floor(Date.now() / 1000);
console.log(JSON.stringify(await Promise.all(deliveries.map((one) => providers[one.Scheme]?.(one, now - one.Age)))));
