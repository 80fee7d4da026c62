import { closeSync, openSync } from 'node:fs'
import type { Socket } from 'node:net'
import { basename, dirname } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { pack, unpack } from '../../../shared/protocol/frames.ts'

const LENGTH_BYTES = 4
/** The size of `sun_path`, less its terminator. */
const MAX_SOCKET_PATH_BYTES = 107

/** Resolves once the system has taken the message, so a reader that stalls holds up only its own writer. */
export function writeMessage(socket: Socket, message: unknown): Promise<void> {
  const body = pack(message)
  const length = Buffer.alloc(LENGTH_BYTES)
  length.writeUInt32BE(body.length)
  // A broken connection shows as the socket's own error.
  return new Promise((resolve) => socket.write(Buffer.concat([length, body]), () => resolve()))
}

export async function* readMessages(socket: Socket, maxBytes = Number.POSITIVE_INFINITY): AsyncGenerator<unknown> {
  let chunks: Buffer[] = []
  let held = 0
  let wanted: number | undefined
  for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    chunks.push(chunk)
    held += chunk.length
    while (held >= (wanted ?? LENGTH_BYTES)) {
      const all = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)
      const taken = all.subarray(0, wanted ?? LENGTH_BYTES)
      chunks = [all.subarray(taken.length)]
      held -= taken.length
      if (wanted !== undefined) yield unpack(taken)
      wanted = wanted === undefined ? taken.readUInt32BE() : undefined
      if (wanted !== undefined && wanted > maxBytes)
        throw new BrineError('limit', `a request may take up to ${maxBytes} bytes`)
    }
  }
}

/** A name for a Unix socket that fits the kernel's limit, however deep `root_dir` is. It holds until `release`. */
export function socketAddress(path: string): { readonly path: string; release(): void } {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return { path, release: () => {} }
  const folder = openSync(dirname(path), 'r')
  return { path: `/proc/self/fd/${folder}/${basename(path)}`, release: () => closeSync(folder) }
}
