const numbers = new Intl.NumberFormat('en')

/** Puts `web2` before `web10`. */
export const naturally = new Intl.Collator('en', { numeric: true }).compare

export function figure(count: number): string {
  return numbers.format(count)
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? '' : 's'}`
}

export function duration(ms: number): string {
  if (ms < 9.95) return `${Number(ms.toFixed(1))} ms`
  if (ms < 999.5) return `${Math.round(ms)} ms`
  if (ms < 120_000) return `${Number((ms / 1000).toFixed(1))} s`
  if (ms < 600_000) return `${Number((ms / 60_000).toFixed(1))} min`
  const minutes = Math.floor(ms / 60_000)
  if (minutes < 120) return `${minutes} min`
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / (24 * 60))} days`
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`
}

/** The browser's clock may be a little behind the master's. */
export function ago(time: number, now: number): string {
  const ms = now - time
  if (ms < 60_000) return 'just now'
  return ms < 600_000 ? `${Math.floor(ms / 60_000)} min ago` : `${duration(ms)} ago`
}

/** The API's messages are written to follow a command's name. */
export function sentence(message: string): string {
  return message.replace(/^[a-z]+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1))
}
