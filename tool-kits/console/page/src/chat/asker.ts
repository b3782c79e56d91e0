// An approval names its tool and its repaired arguments, but not its call, which has to be found by likeness.

import type { Question } from "../types";
import type { CallEntry } from "./conversation";

/** Each word with the one before it, which quotes, spacing and most repairs leave alone. */
function pairs(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{L}\p{N}.-]+/gu) ?? [];
  return new Set(words.map((word, index) => `${words[index - 1] ?? ""} ${word}`));
}

/** From 0 to 1. */
function likeness(one: Set<string>, other: Set<string>): number {
  const shared = [...one].filter((pair) => other.has(pair)).length;
  return shared / (one.size + other.size - shared || 1);
}

const bare = (tool: string): string => tool.toLowerCase().replace(/^.*\.|[^a-z\d]/g, "");

/** Which of the running calls asks. A tool that none of them names was called by one, and that may be any. */
export function askerOf(question: Question, running: CallEntry[]): CallEntry | undefined {
  const named = running.filter((call) => bare(call.tool) === bare(question.tool));
  if (!named.length) return running.length === 1 ? running[0] : undefined;
  const [fresh, asked] = [named.filter((call) => !call.approvals.length), pairs(question.arguments)];
  const calls = fresh.length ? fresh : named;
  const scores = calls.map((call) => likeness(pairs(call.arguments ?? ""), asked));
  return calls[scores.indexOf(Math.max(...scores))];
}
