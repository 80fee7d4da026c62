import type { Stats } from 'node:fs'

/** File times are as coarse as this on some file systems, so a second edit this soon may leave a stat as it was. */
const TIME_GRAIN_MS = 2000

/** The change time is there because tools such as rsync put the modification time back. */
export function signatureOf({ dev, ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${dev} ${ino} ${size} ${mtimeMs} ${ctimeMs}`
}

/** Whether any edit after `readAt`, in milliseconds since 1970, is sure to change the signature. */
export function isSettled({ ctimeMs }: Stats, readAt: number): boolean {
  return readAt - ctimeMs > TIME_GRAIN_MS
}

/** Tells a folder from another that has been renamed into its place. */
export function identityOf({ dev, ino }: Stats): string {
  return `${dev} ${ino}`
}

/** A change time that is still in the future comes from a clock that is out of step, and says nothing. */
export function isAfter(changedAt: number, since: number): boolean {
  return changedAt > since && changedAt <= Date.now() + 1
}

/** A further hard link, as `rsync --link-dest` makes for the next release, moves the change time and edits nothing. */
export function editedAt(stats: Stats): number {
  return stats.isFile() && stats.nlink > 1 ? stats.mtimeMs : stats.ctimeMs
}
