declare global {
  interface JSON {
    rawJSON?: (text: string) => unknown;
  }
}

/** As JSON.parse, but a number with more digits than a double holds keeps them for `spell`. */
export function parseExactly(text: string): unknown {
  return JSON.parse(text, (_key, value, context?: { source?: string }) => {
    const source = typeof value === "number" ? (context?.source ?? "") : "";
    const rounded = source.length > 15 && !/e/i.test(source) && String(value) !== source;
    return (rounded && JSON.rawJSON?.(source)) || value;
  });
}

export const spell = (value: unknown, indent = 2) => JSON.stringify(value, null, indent);

/** Text that is not JSON, or is cut short, stays as it is. */
export function indented(text: string): string {
  try {
    return spell(parseExactly(text));
  } catch {
    return text;
  }
}
