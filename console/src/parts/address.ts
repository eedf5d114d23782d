// Every view has an address, after the "#", so that it works the same in a report that is a file.

import { useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | number | undefined>;

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

export const pathOf = (...segments: string[]) => segments.map(encodeURIComponent).join("/");
export const addressOf = (segments: string[], query?: Query) => withQuery(`#/${pathOf(...segments)}`, query);

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function present() {
  const [path = "", search] = location.hash.slice(1).split("?");
  const query: Record<string, string | undefined> = Object.fromEntries(new URLSearchParams(search));
  return { segments: path.split("/").filter(Boolean).map(decode), query };
}

/** The address of this view, with other parameters. */
export function changed(changes: Query): string {
  const { segments, query } = present();
  return addressOf(segments, { ...query, ...changes });
}

export function useAddress() {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return present();
}
