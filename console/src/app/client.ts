// Calls to the API, which console/openapi.yaml describes.

import { parseExactly } from "../parts/json";

const tokenKey = "weir.token";

export class Refusal extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const keepToken = (token: string) => localStorage.setItem(tokenKey, token);

/** Takes the token out of the address that `weir console` printed, and so out of the tab's history. */
export function takeTokenFromAddress(): boolean {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  keepToken(token);
  history.replaceState(null, "", "#/pipelines");
  return true;
}

export async function fetchText(method: string, path: string, body?: object): Promise<string> {
  let response: Response;
  let text: string;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: { Authorization: `Bearer ${localStorage.getItem(tokenKey) ?? ""}` },
      body: body && JSON.stringify(body),
    });
    text = await response.text();
  } catch {
    throw new Refusal(0, "weir console does not answer. Is it still running?");
  }
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(response.status, isOurs ? JSON.parse(text).error : response.statusText);
}

export const call = async <Answer>(method: string, path: string, body?: object) =>
  parseExactly(await fetchText(method, path, body)) as Answer;
