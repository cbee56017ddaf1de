// The token is kept in the tab's own storage, which Swagger UI shares, and so never outlives the browser's tabs.
// A tab that is opened without one asks the others of this origin.

const KEY = "satay-token";
const ASK_MS = 150;
const tabs = new BroadcastChannel(KEY);

type Message = { kind: "ask" } | { kind: "tell"; token: string } | { kind: "forget" };

const post = (message: Message): void => tabs.postMessage(message);

export const token = (): string => sessionStorage.getItem(KEY) ?? "";

/** A browser refuses to put other characters in a header. */
export const isSendable = (value: string): boolean => /^[ -~]*$/.test(value.trim());

export function switchToken(value: string): void {
  sessionStorage.setItem(KEY, value);
  location.reload();
}

export function signOut(): void {
  post({ kind: "forget" });
  switchToken("");
}

/** Takes the token out of the address, so that it is neither in the history nor in a link that is copied. */
export async function findToken(): Promise<void> {
  const address = new URL(location.href);
  const given = address.searchParams.get("token");
  if (given !== null) {
    sessionStorage.setItem(KEY, given);
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  let gaveUp = false;
  await new Promise<void>((resolve) => {
    tabs.onmessage = ({ data }: MessageEvent<Message>): void => {
      if (data.kind === "ask") post({ kind: "tell", token: token() });
      else if (data.kind === "forget") switchToken("");
      else if (data.token && sessionStorage.getItem(KEY) === null) {
        sessionStorage.setItem(KEY, data.token);
        if (gaveUp) location.reload();
        resolve();
      }
    };
    if (sessionStorage.getItem(KEY) !== null) return resolve();
    post({ kind: "ask" });
    setTimeout(resolve, ASK_MS);
  });
  gaveUp = true;
}
