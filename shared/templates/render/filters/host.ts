import { isUtf8 } from 'node:buffer'
import { lookup } from 'node:dns/promises'
import { open, readdir, stat } from 'node:fs/promises'
import { BrineError, fallBackOnSystemError, unlessMissing } from '../../../base/errors/brine-error.ts'
import { port as portNumber } from '../../../config/common-options.ts'
import { readAs } from '../../../data/params/types.ts'
import { expectText } from '../../../data/python/expect.ts'
import { isTruthy } from '../../../data/values/compare.ts'
import type { Value } from '../../../data/values/value.ts'
import { lookUpAccount } from '../../../system/accounts.ts'
import { acceptsConnections } from '../../../system/network/accepts-connections.ts'
import { type Native, native } from '../../jinja/values/native.ts'

const SAMPLE_BYTES = 2048
const CONNECT_TIMEOUT_MS = 2000

function pathFilter(inspect: (path: string) => Promise<Value>): Native {
  return native(['path'], (path, context) => {
    context.noteImpure('a filter that reads the disk')
    return fallBackOnSystemError(inspect(expectText(path, 'the path')), false)
  })
}

/** Judged from the start of a regular file; undefined for anything else, which reading might block on. */
async function contentOf(path: string): Promise<'text' | 'binary' | undefined> {
  if (!(await stat(path)).isFile()) return undefined
  const file = await open(path)
  const { buffer, bytesRead } = await file.read(Buffer.alloc(SAMPLE_BYTES)).finally(() => file.close())
  const sample = buffer.subarray(0, bytesRead)
  const odd = sample.filter((byte) => byte > 126 || (byte < 32 && !'\n\r\t\f\b'.includes(String.fromCharCode(byte))))
  // The sample may end in the middle of a character.
  const whole =
    bytesRead < SAMPLE_BYTES
      ? sample
      : sample.subarray(
          0,
          sample.findLastIndex((byte) => byte >> 6 !== 2),
        )
  return !sample.includes(0) && (isUtf8(whole) || odd.length <= sample.length * 0.3) ? 'text' : 'binary'
}

async function listFiles(folder: string): Promise<string[]> {
  const paths = (await unlessMissing(readdir(folder, { recursive: true }))) ?? []
  return [folder, ...paths.sort().map((path) => `${folder.replace(/\/$/, '')}/${path}`)]
}

async function uidOf(user: string): Promise<number | null> {
  const account = await lookUpAccount('passwd', user)
  return account?.name === user ? account.id : null
}

/** The first of a name's addresses that takes a connection, or else just the first. */
async function reachableAddress(name: string, port: number, family: number): Promise<string> {
  const found = await fallBackOnSystemError(lookup(name, { all: true, family }), [])
  let chosen = found[0]
  for (const candidate of found.length > 1 ? found : []) {
    if (!(await acceptsConnections(candidate.address, port, CONNECT_TIMEOUT_MS))) continue
    chosen = candidate
    break
  }
  if (chosen === undefined) throw new BrineError('unavailable', 'dns_check: the name has no address')
  return chosen.family === 6 ? `[${chosen.address}]` : chosen.address
}

export const HOST_FILTERS = {
  is_empty: pathFilter(async (path) => (await stat(path)).size === 0),
  is_text_file: pathFilter(async (path) => (await contentOf(path)) === 'text'),
  is_bin_file: pathFilter(async (path) => (await contentOf(path)) === 'binary'),
  list_files: native(['directory'], (folder, context) => {
    context.noteImpure('the list_files filter')
    return listFiles(expectText(folder, 'the path'))
  }),
  get_uid: native(['user'], (user, context) => {
    context.noteImpure('the get_uid filter')
    return user === null ? (process.geteuid?.() ?? null) : uidOf(expectText(user, 'the user'))
  }),
  dns_check: native(['addr', 'port', 'safe?', 'ipv6?'], (name, port, _safe, ipv6 = null, context) => {
    context.noteImpure('the dns_check filter')
    const family = ipv6 === null ? 0 : isTruthy(ipv6) ? 6 : 4
    return reachableAddress(expectText(name, 'the name'), readAs(portNumber, port, 'the port'), family)
  }),
}
