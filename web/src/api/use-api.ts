import { useEffect, useState } from "preact/hooks";
import { type ApiError, request } from "./client";

export const refreshMs = 5000;
const retryMs = 2000;

export interface Query<T> {
  data?: T;
  error?: ApiError;
  /** The answer to the former address, while the present one is on its way. */
  previous?: T;
}

interface Refresh {
  /** Milliseconds between requests; by default it asks once. */
  every?: number;
  /** It asks again when this changes. */
  revision?: unknown;
}

/** Follows an address. A passing failure keeps the last answer, and is retried. */
export function useApi<T>(url: string | undefined, { every, revision }: Refresh = {}): Query<T> {
  const [state, setState] = useState<Query<T> & { url?: string }>({});

  useEffect(() => {
    if (!url) return;
    const ended = new AbortController();
    const { signal } = ended;
    let timer: number | undefined;
    const askWhenSeen = () =>
      document.hidden ? document.addEventListener("visibilitychange", ask, { once: true, signal }) : ask();
    const ask = async () => {
      let wait = every;
      try {
        const data = await request<T>(url, { signal });
        if (!signal.aborted) setState({ url, data });
      } catch (thrown) {
        if (signal.aborted) return;
        const error = thrown as ApiError;
        setState((last) => ({ url, error, data: error.passing && last.url === url ? last.data : undefined }));
        if (error.passing) wait = retryMs;
      }
      if (wait && !signal.aborted) timer = window.setTimeout(askWhenSeen, wait);
    };
    ask();
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [url, every, revision]);

  return state.url === url ? state : { previous: url ? state.data : undefined };
}
