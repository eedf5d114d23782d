// Reads the targeting that `weir flag set` and `weir flag ramp` write. Other rules are shown as they are.

import type { FlagDefinition } from "../../generated/api";
import { counted, percent, sum } from "../parts/format";
import { spell } from "../parts/json";
import { seriesColour } from "../parts/marks";

export interface Targeting {
  /** Tried in order. `keys` is set if the condition only names keys. */
  rules: { condition: unknown; keys?: string[]; outcome: unknown }[];
  /** What decides for the keys that match no rule. */
  otherwise: unknown;
  /** Of those keys, by variant. Absent if `otherwise` is more than a variant or a split. */
  shares?: Map<string, number>;
}

function operandsOf(operator: string, logic: unknown): unknown[] | undefined {
  const operands = (logic as Record<string, unknown> | null | undefined)?.[operator];
  return Array.isArray(operands) ? operands : undefined;
}

function keysOf(condition: unknown): string[] | undefined {
  const [subject, keys] = operandsOf("in", condition) ?? [];
  return spell(subject, 0) === '{"var":"targetingKey"}' && Array.isArray(keys) ? keys.map(String) : undefined;
}

function sharesOf(logic: unknown): Targeting["shares"] {
  if (typeof logic === "string") return new Map([[logic, 1]]);
  const buckets = operandsOf("fractional", logic)?.filter(Array.isArray);
  if (!buckets?.every(([name, weight = 1]) => typeof name === "string" && typeof weight === "number"))
    return undefined;
  const total = sum(buckets.map(([, weight = 1]) => weight));
  const shares = new Map<string, number>();
  for (const [name, weight = 1] of buckets) shares.set(name, (shares.get(name) ?? 0) + weight / total);
  return shares;
}

export function targetingOf({ targeting, defaultVariant }: FlagDefinition): Targeting {
  const parts = operandsOf("if", targeting) ?? (spell(targeting, 0) === "{}" ? [] : [targeting]);
  const rules = [];
  for (let index = 0; index + 1 < parts.length; index += 2) {
    rules.push({ condition: parts[index], keys: keysOf(parts[index]), outcome: parts[index + 1] });
  }
  const otherwise = parts[rules.length * 2] ?? defaultVariant;
  return { rules, otherwise, shares: sharesOf(otherwise) };
}

export const isEnabled = (definition: FlagDefinition) => definition.state !== "DISABLED";

const inWords = (shares: Map<string, number>) =>
  [...shares].map(([name, share]) => `${name} ${percent(share)}`).join(" · ");

export function describeOutcome(logic: unknown): string {
  if (typeof logic === "string") return logic;
  const shares = sharesOf(logic);
  return shares ? inWords(shares) : logic == null ? "no value" : spell(logic, 0);
}

export function describeRules(definition: FlagDefinition): string {
  const { rules } = targetingOf(definition);
  const keys = sum(rules.map((rule) => rule.keys?.length ?? 0));
  const others = rules.filter((rule) => !rule.keys).length;
  return (
    [keys && counted(keys, "named key"), others && counted(others, "rule")].filter(Boolean).join(", ") ||
    "none"
  );
}

export function ShareBar({ definition }: { definition: FlagDefinition }) {
  const { shares, otherwise } = targetingOf(definition);
  if (!isEnabled(definition)) return <span class="quiet">disabled</span>;
  if (!shares) return <span class="quiet">{otherwise == null ? "no value" : "by a rule"}</span>;
  const variants = Object.keys(definition.variants);
  return (
    <span class="meter shares">
      <span class="track">
        {[...shares].map(([name, share]) => (
          <span
            key={name}
            style={{ width: `${share * 100}%`, background: seriesColour(variants.indexOf(name)) }}
          />
        ))}
      </span>
      <span class="clipped">{inWords(shares)}</span>
    </span>
  );
}
