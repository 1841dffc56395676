import { type Params, queryOf } from "../query";

const timeoutMs = 20_000;

export class ApiError extends Error {
  /** A status of 0 says that no answer came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** Asking again may help. */
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** The address is relative, so that the page works under any path of a proxy. */
export function api(path: string, params: Params = {}): string {
  return `api/${path}${queryOf(params)}`;
}

export async function request<T>(url: string, init: RequestInit = {}): Promise<T> {
  const signal = AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(init.signal ? [init.signal] : [])]);
  const response = await fetch(url, { ...init, signal, cache: "no-store" }).catch(() => {
    throw new ApiError(0, "the server does not answer");
  });
  const body = await response.json().catch(() => undefined);
  if (!response.ok) throw new ApiError(response.status, body?.error ?? `the server answered ${response.status}`);
  if (body === undefined) throw new ApiError(0, "the answer was cut off, or is not Watershed's");
  return body;
}
