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
