import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { lstatSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { System } from '../../test/host/system/system.ts'

export interface FileFacts {
  /** Type, mode, and numeric owner and group, as in `-rw-r--r-- 0:0`. */
  readonly status: string
  /** The text, the target of a link, or a digest of anything binary or large. */
  readonly contents: string
}

/** By path; null for a file that was removed. */
export type ChangedFiles = Record<string, FileFacts | null>

/** Each tool's own files, and what differs between any two boots. */
const NOT_COMPARED = [
  '/etc/brine',
  '/etc/salt',
  '/var/lib/brine',
  '/usr/local/bin/salt-call',
  '/etc/machine-id',
  '/root/.npm',
  '/srv/apt/Release',
  '/tmp',
  '/var/tmp',
  '/var/log',
  '/var/cache',
  '/var/lib/apt/lists',
  '/var/lib/dpkg/*-old',
  '/var/lib/systemd/linger',
  '/var/lib/systemd/random-seed',
  '/var/lib/systemd/timers',
  '/var/lib/mysql/*',
  '/var/lib/postgresql/*/*/*',
  '*/__pycache__',
]
const MAX_TEXT_BYTES = 2 ** 20

/** The status of every file in the system, by path. */
export async function listFiles(system: System): Promise<Map<string, string>> {
  const skipped = NOT_COMPARED.map((path) => `-path '${path}' -prune -o`).join(' ')
  const listing = await system.sh(`find / -xdev -ignore_readdir_race ${skipped} -printf '%M %U:%G\\t%p\\0'`)
  return new Map([...listing.matchAll(/([^\t]+)\t([^\0]+)\0/g)].map(([, status = '', path = '']) => [path, status]))
}

/** How the system now differs from its `image`, whose files `atBoot` lists. A file that was only touched does not count. */
export async function changedFiles(system: System, image: string, atBoot: Map<string, string>): Promise<ChangedFiles> {
  const now = await listFiles(system)
  const changed: ChangedFiles = {}
  for (const path of atBoot.keys()) if (!now.has(path)) changed[path] = null
  for (const [path, status] of now) {
    const contents = contentsOf(join(system.changedFiles, path))
    if (contents === undefined) continue
    const before = { status: atBoot.get(path), contents: contentsOf(join(image, path)) ?? '' }
    if (!isDeepStrictEqual(before, { status, contents })) changed[path] = { status, contents }
  }
  return changed
}

function contentsOf(path: string): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (stats === undefined) return undefined
  if (stats.isSymbolicLink()) return `link to ${readlinkSync(path)}\n`
  if (!stats.isFile()) return ''
  const bytes = readFileSync(path)
  if (bytes.length <= MAX_TEXT_BYTES && isUtf8(bytes) && !bytes.includes(0)) return bytes.toString()
  return `sha256 ${createHash('sha256').update(bytes).digest('hex')}\n`
}
