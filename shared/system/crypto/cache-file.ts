import { randomBytes } from 'node:crypto'
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { BUILD } from '../../base/version.ts'
import { hasRoom } from '../files/cache-room.ts'
import { readTrustedText } from '../files/trusted.ts'
import { Vault } from './vault.ts'

const DAY_MS = 86_400_000
const KEY_BYTES = 32
const HEADER_BYTES = 4
/** Every job reads the whole file, so what the last one to write it did not use may fill only this much of it. */
const SHARE_OF_UNUSED = 1 / 8

export interface CacheFileSettings {
  readonly path: string
  /** Made when it is first needed. Several caches may share it. */
  readonly keyPath: string
  readonly maxBytes: number
  /** For how long an entry outlives its last use. With 0, only what the last job to read the cache used is kept. */
  readonly keepDays: number
}

interface Entry {
  readonly bytes: Buffer
  /** That of its last use. */
  day: number
  isUsed: boolean
}

/** The file is the length of this as JSON, then the JSON, then each entry's bytes; all of it encrypted. */
type Index = readonly [build: string, entries: readonly (readonly [key: string, day: number, length: number])[]]

/**
 * A cache in one private, encrypted file, which a job reads when it first needs it and replaces when it ends. A file that
 * is damaged, or that another build of Brine or Node wrote, counts as empty. So no write needs a sync or a lock: of two
 * jobs that end together, one's entries are lost at worst.
 */
export class CacheFile {
  readonly #today: number
  #entries: Map<string, Entry> | undefined
  #usedBytes = 0
  #isChanged = false

  constructor(
    private readonly settings: CacheFileSettings,
    now = Date.now(),
  ) {
    this.#today = Math.floor(now / DAY_MS)
  }

  keys(): string[] {
    return [...this.#all().keys()]
  }

  get(key: string): Buffer | undefined {
    const entry = this.#all().get(key)
    if (entry === undefined || entry.isUsed) return entry?.bytes
    this.#isChanged ||= entry.day !== this.#today
    this.#usedBytes += sizeOf(key, entry.bytes)
    entry.day = this.#today
    entry.isUsed = true
    return entry.bytes
  }

  /** Does nothing once this job's entries fill the cache, so that a larger tree keeps the same part of itself each time. */
  set(key: string, bytes: Buffer): void {
    const earlier = this.get(key)
    const usedBytes = this.#usedBytes + sizeOf(key, bytes) - (earlier === undefined ? 0 : sizeOf(key, earlier))
    if (usedBytes > this.settings.maxBytes || earlier?.equals(bytes)) return
    this.#all().set(key, { bytes, day: this.#today, isUsed: true })
    this.#usedBytes = usedBytes
    this.#isChanged = true
  }

  /** Writes only if something has changed, which for an unchanging tree is once a day. */
  save(): void {
    if (this.#entries === undefined) return
    const { path, keepDays } = this.settings
    const live = [...this.#entries].filter(([, { isUsed, day }]) => isUsed || Math.abs(this.#today - day) < keepDays)
    if (!this.#isChanged && live.length === this.#entries.size) return
    const kept = this.#withinBounds(live)
    const index: Index = [BUILD, kept.map(([key, { day, bytes }]) => [key, day, bytes.length])]
    const [header, json] = [Buffer.alloc(HEADER_BYTES), Buffer.from(JSON.stringify(index))]
    header.writeUInt32BE(json.length)
    const plain = Buffer.concat([header, json, ...kept.map(([, { bytes }]) => bytes)])
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    if (hasRoom(dirname(path), plain.length)) replace(path, this.#vaultToWrite().lock(plain))
    else rmSync(path, { force: true })
  }

  /** What this job used, and then the most recent of the rest. */
  #withinBounds(entries: [string, Entry][]): [string, Entry][] {
    const { maxBytes } = this.settings
    let room = Math.min(maxBytes, this.#usedBytes + maxBytes * SHARE_OF_UNUSED)
    return entries
      .sort(([, a], [, b]) => Number(b.isUsed) - Number(a.isUsed) || b.day - a.day)
      .filter(([key, { bytes }]) => {
        room -= sizeOf(key, bytes)
        return room >= 0
      })
  }

  #all(): Map<string, Entry> {
    try {
      this.#entries ??= this.#read()
    } catch {
      this.#entries = new Map()
    }
    return this.#entries
  }

  #read(): Map<string, Entry> {
    const locked = readFileSync(this.settings.path)
    const { buffer, byteOffset, length: plainLength } = this.#vault().unlock(locked)
    const plain = Buffer.from(buffer, byteOffset, plainLength)
    let at = HEADER_BYTES + plain.readUInt32BE()
    const [build, listed]: Index = JSON.parse(plain.toString('utf8', HEADER_BYTES, at))
    const entries = new Map<string, Entry>()
    for (const [key, day, length] of build === BUILD ? listed : []) {
      entries.set(key, { bytes: plain.subarray(at, at + length), day, isUsed: false })
      at += length
    }
    return entries
  }

  /** Throws if the key is missing, damaged or not to be trusted. */
  #vault(): Vault {
    const key = Buffer.from(readTrustedText(this.settings.keyPath) ?? '', 'hex')
    if (key.length !== KEY_BYTES) throw new Error('there is no key')
    return new Vault(key, 'minion')
  }

  #vaultToWrite(): Vault {
    try {
      return this.#vault()
    } catch {
      const key = randomBytes(KEY_BYTES)
      replace(this.settings.keyPath, key.toString('hex'))
      return new Vault(key, 'minion')
    }
  }
}

function sizeOf(key: string, bytes: Buffer): number {
  return key.length + bytes.length
}

/** The temporary name is fixed, so that jobs that are killed leave at most one such file. */
function replace(path: string, contents: Uint8Array | string): void {
  const temporary = `${path}.new`
  rmSync(temporary, { force: true })
  writeFileSync(temporary, contents, { flag: 'wx', mode: 0o600 })
  renameSync(temporary, path)
}
