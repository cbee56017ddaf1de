import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useTitle } from "./lib/route";
import { isSendable, switchToken, token } from "./lib/token";
import { Notice } from "./ui/Notice";

export function SignIn(): JSX.Element {
  const [typed, setTyped] = useState("");
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  useTitle("Sign in");
  return (
    <form class="card sign-in" onSubmit={(event) => { event.preventDefault(); switchToken(typed); }}>
      <h1>Sign in</h1>
      {token() && (
        <Notice tone="bad" icon="lock" alert>
          {isSendable(token()) ? "The service refused this token." : "A stray character was pasted with this token."}
        </Notice>
      )}
      <p>
        Open the Studio link that the service printed when it started, or paste its token. That is the value
        of <code>--token</code>, or else is in the file <code>token</code> in its data directory.
      </p>
      <div class="field">
        <label for="token">Token</label>
        <input id="token" type="password" ref={field} required autocomplete="current-password" value={typed}
          onInput={(e) => setTyped(e.currentTarget.value)} />
      </div>
      <button type="submit" class="button primary">Sign in</button>
    </form>
  );
}
