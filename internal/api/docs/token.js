// The token that Studio and Swagger UI share. It is kept in the tab's own storage, so that it never outlives the
// browser's tabs. A tab that is opened without one asks the others.
//
// A tab can miss a message: it may be asleep, on another site, or closed and later restored. So a sign-out leaves a
// mark in the storage that all tabs share, and a token counts only while the mark is the one that it was kept under.

// A proxy may serve several services on one origin, and none may be sent another's token.
const service = new URL(".", location.href).pathname;
const TOKEN = `satay-token ${service}`;
const SIGN_OUT = `satay-sign-out ${service}`;
const ASK_MS = 150;

/** @returns {string} */
const latestSignOut = () => localStorage.getItem(SIGN_OUT) ?? "";

/** @returns {string} The tab's token, or "" if it has none. */
export function token() {
  if (sessionStorage.getItem(SIGN_OUT) !== latestSignOut()) sessionStorage.removeItem(TOKEN);
  return sessionStorage.getItem(TOKEN) ?? "";
}

/**
 * @param {string} value
 * @param {string} [mark] The latest sign-out when the token was known to count.
 */
export function keepToken(value, mark = latestSignOut()) {
  sessionStorage.setItem(TOKEN, value);
  sessionStorage.setItem(SIGN_OUT, mark);
}

/** Signs out every tab. Each loads again, so that nothing which was read with the token stays in view. */
export function signOut() {
  localStorage.setItem(SIGN_OUT, crypto.getRandomValues(new Uint32Array(2)).join("-"));
  location.reload();
}

function reloadOnSignOut() {
  const mark = latestSignOut();
  const check = () => {
    if (latestSignOut() !== mark) location.reload();
  };
  for (const event of ["storage", "pageshow", "visibilitychange"]) addEventListener(event, check);
}

/** Takes the token out of the address, so that it is neither in the history nor in a link that is copied. */
function takeFromAddress() {
  const address = new URL(location.href);
  const given = address.searchParams.get("token");
  if (given === null) return;
  keepToken(given);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

/**
 * A page calls this once, before it uses the token.
 * @returns {Promise<void>}
 */
export async function findToken() {
  takeFromAddress();
  reloadOnSignOut();
  const tabs = new BroadcastChannel(TOKEN);
  let gaveUp = false;
  await new Promise((resolve) => {
    tabs.onmessage = (/** @type {MessageEvent<"ask" | { token: string, mark: string }>} */ { data }) => {
      if (data === "ask") {
        if (token()) tabs.postMessage({ token: token(), mark: sessionStorage.getItem(SIGN_OUT) });
      } else if (!token() && data.mark === latestSignOut()) {
        keepToken(data.token, data.mark);
        if (gaveUp) location.reload();
        resolve(undefined);
      }
    };
    if (token()) return resolve(undefined);
    tabs.postMessage("ask");
    setTimeout(resolve, ASK_MS);
  });
  gaveUp = true;
}
