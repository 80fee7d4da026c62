import { buffer } from 'node:stream/consumers'
import { TextReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js'
import { pack } from 'tar-stream'
import type { ClusterStatus } from './sandbox.ts'

/** As a picture, in order; `=> name` is a hard link. */
type Members = ClusterStatus | [string, string][]

function* parse(members: Members) {
  for (const [name, entry] of Array.isArray(members) ? members : Object.entries(members)) {
    const [, head, text] = /^(\S+) ?(.*)$/s.exec(entry)
    const type = { '->': 'symlink', '=>': 'link' }[head] ?? (name.endsWith('/') ? 'directory' : 'file')
    yield { name, type, text, mode: Number.parseInt(head, 8) || 0o777 }
  }
}

export function tarOf(members: Members, owner = { uid: process.getuid(), gid: process.getgid() }): Promise<Buffer> {
  const tar = pack()
  for (const { name, type, text, mode } of parse(members)) {
    const header = { name, type, mode, mtime: new Date(1e12), ...owner }
    if (type === 'file') tar.entry(header, text)
    else tar.entry({ ...header, linkname: text })
  }
  tar.finalize()
  return buffer(tar)
}

export async function zipOf(members: Members, options = {}): Promise<Buffer> {
  const zip = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options })
  for (const { name, type, text, mode } of parse(members)) {
    const unixMode = { file: 0o100000, directory: 0o40000, symlink: 0o120000 }[type] | mode
    const attributes = { directory: type === 'directory', externalFileAttributes: (unixMode << 16) >>> 0 }
    await zip.add(name, type === 'directory' ? undefined : new TextReader(text), attributes)
  }
  return Buffer.from(await zip.close())
}

export const stored = (bytes: Buffer) => `644 hex:${bytes.toString('hex')}`
