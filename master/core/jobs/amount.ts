/** A count of minions, or a share of those that the target matches. */
export type Amount = { readonly count: number } | { readonly percent: number }

/** Reads such as `5` or `2.5%`. */
export function readAmount(text: string): Amount | undefined {
  if (/^\d{1,9}$/.test(text)) return { count: Number(text) }
  const percent = Number.parseFloat(text)
  return /^\d+(\.\d+)?%$/.test(text) && percent <= 100 ? { percent } : undefined
}

export function isZero(amount: Amount): boolean {
  return ('count' in amount ? amount.count : amount.percent) === 0
}

/** A share is rounded down. */
export function countOf(amount: Amount, total: number): number {
  return 'count' in amount ? amount.count : Math.floor((amount.percent * total) / 100)
}
