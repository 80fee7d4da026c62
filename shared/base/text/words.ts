const NAMES_SHOWN = 8
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
] as const

const collator = (): Intl.Collator => new Intl.Collator('en', { numeric: true })

/** "web1, web2 and 490 more". */
export function someOf(ids: readonly string[]): string {
  const shown = ids.toSorted(collator().compare).slice(0, NAMES_SHOWN).join(', ')
  return ids.length > NAMES_SHOWN ? `${shown} and ${ids.length - NAMES_SHOWN} more` : shown
}

/** In its largest unit, such as "3 h". */
export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000)
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? ['s', 1]
  return `${Math.floor(seconds / size)} ${unit}`
}

/** "1 minion", "2 minions". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

/** In UTC, to the second. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, '')
}
