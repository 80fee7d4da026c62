export const MINION_ID_RULE =
  'an id has 1 to 255 characters, with no comma, slash, backslash, wildcard (* ? [) or control character, no space at either end, and is not . or ..'

/** Ids reach terminals, logs, targets, reactions' key patterns and pillar templates that build paths from them. */
export function isMinionId(id: string): boolean {
  return /^[^\p{C},/\\*?[]{1,255}$/u.test(id) && id === id.trim() && id !== '.' && id !== '..'
}

export function isJid(jid: string): boolean {
  return /^\d{20}$/.test(jid)
}

/** A job id as Salt writes them: the time in UTC, to the microsecond. It is above `previous` even if the clock went back. */
export function nextJid(previous = '0', time = Date.now()): string {
  const microseconds = String((process.hrtime.bigint() / 1000n) % 1000n).padStart(3, '0')
  const now = BigInt(new Date(time).toISOString().replace(/\D/g, '') + microseconds)
  const afterPrevious = BigInt(previous) + 1n
  return String(now > afterPrevious ? now : afterPrevious)
}

/** A name by which operators list and revoke it, then a secret. */
export const JOIN_TOKEN = /^([0-9a-f]{8})\.([0-9a-f]{32})$/
