const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n: number) => compact.format(Math.round(n));

export const percent = (share: number, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export function bytes(n: number): string {
  const units = ["B", "KB", "MB", "GB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  const scaled = n / 1024 ** power;
  return `${scaled < 10 && power > 0 ? Number(scaled.toFixed(1)) : Math.round(scaled)} ${units[power]}`;
}

/** Places a rate between 0 and 1 on a logarithmic scale, since the modes differ a hundredfold. */
export const level = (rate: number, full: number) => Math.min(1, Math.log1p(rate) / Math.log1p(full));
