// Parsers for the values of flags.
import { InvalidArgumentError } from "commander";
import { z } from "zod";
import { LIMITS } from "../schema/limits.ts";
import { DAY_MS, HOUR_MS, timeSchema } from "../schema/time.ts";

/** An unset variable in CI leaves a blank, which must not switch a setting off or pass for its default. */
export function parseText(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is blank. Give a value, or leave the option out.");
  return text;
}

export function parseCount(given: string): number {
  if (!/^[1-9]\d*$/.test(given)) throw new InvalidArgumentError("Expected a whole number above 0");
  return Number(given);
}

export function parseInRange(text: string, what: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Expected ${what} from ${least} to ${most}.`);
}

export function parsePort(text: string): number {
  return parseInRange(text, "a port", 0, 65_535);
}

/** An address to listen on. An IPv6 address may have the brackets that it has in a URL. */
export function parseListenAddress(text: string): string {
  const address = text.trim().replace(/^\[(.*)\]$/, "$1");
  if (address === "localhost") return "127.0.0.1";
  if (z.union([z.ipv4(), z.ipv6()]).safeParse(address).success) return address;
  throw new InvalidArgumentError(
    "Expected an IP address of this machine, or 0.0.0.0 for all. Give a port with --port.",
  );
}

export function parseCapacity(text: string): number {
  return parseInRange(text, "a number", 1, LIMITS.runnerCapacity);
}

export function parseNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a number.");
}

export function parseDollars(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Expected an amount in dollars above 0, such as 2.50.");
}

/** For a flag that can be repeated. */
export function addText(text: string, earlier: string[] = []): string[] {
  return [...earlier, parseText(text)];
}

/** For a flag that takes names with commas, and can be repeated. */
export function addNames(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

/** A span from now, a date or a time, as an ISO time. A date means its first moment, in UTC. */
export function parseExpiry(text: string): string {
  const [, count, unit] = /^(\d{1,5})([hd])$/.exec(text) ?? [];
  if (count) return new Date(Date.now() + Number(count) * (unit === "h" ? HOUR_MS : DAY_MS)).toISOString();
  if (z.union([z.iso.date(), timeSchema]).safeParse(text).success) return new Date(text).toISOString();
  throw new InvalidArgumentError("Expected hours or days (12h, 90d), a date (2030-01-31) or 2030-01-31T18:00:00Z.");
}
