import { useState } from "preact/hooks";
import { type ApiError, api, request } from "../api/client";
import { sentence } from "../format";
import { useTitle } from "../ui/parts";
import { Brand } from "./header";

/** The token is traded for a cookie that scripts cannot read. The page keeps no copy. */
export function SignIn({ onDone }: { onDone(): void }) {
  useTitle("Sign in");
  const [error, setError] = useState("");
  const [token, setToken] = useState("");
  const submit = async (event: Event) => {
    event.preventDefault();
    try {
      await request(api("session"), { method: "POST", body: JSON.stringify({ token }) });
      onDone();
    } catch (thrown) {
      setError((thrown as ApiError).message);
    }
  };
  return (
    <main class="sign-in">
      <form class="sheet" onSubmit={submit}>
        <Brand />
        <h1>Sign in</h1>
        <p class="muted">
          Enter this server's <code>read_token</code>. You stay signed in for 12 hours.
        </p>
        <input
          type="password"
          aria-label="Token"
          placeholder="Token"
          autocomplete="current-password"
          required
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
          ref={focus}
        />
        {error && (
          <p class="text-bad" role="alert">
            {sentence(error)}.
          </p>
        )}
        <button type="submit" class="button primary">
          Sign in
        </button>
      </form>
    </main>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}
