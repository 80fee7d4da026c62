import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Context } from '../../api/context.ts'
import { hostFiles } from '../../files/backend.ts'
import { expandGlob } from '../../files/host/glob.ts'
import { authority } from '../authority.ts'
import type { Inputs } from '../inputs.ts'

export const PATH = optional(text, 'Writes it to this file, in the place of returning it.')
export const RAW = defaulted(flag, false, 'Returns bytes, in the place of PEM text or base64.')

export function inputsOf(context: Context): Inputs {
  return context.use(authority).read.inputs
}

/** A file that is there keeps its mode, unless it is to hold a private key. A new one is for its owner alone. */
export async function save(path: string, data: Buffer, holdsKey: boolean, context: Context): Promise<void> {
  const { read, write } = context.use(hostFiles)
  await write.replace(path, data, { mode: holdsKey || !read.isFile(path) ? 0o600 : undefined })
}

interface Delivery {
  readonly encoding: string
  readonly raw: boolean
  readonly path?: string
}

/** Returns what a function has made, or writes it. `what` begins the sentence that says where. */
export async function deliver(
  data: Buffer,
  { encoding, raw, path }: Delivery,
  what: 'Certificate' | 'CSR' | 'CRL' | 'Private key',
  context: Context,
): Promise<string | Uint8Array> {
  const holdsKey = what === 'Private key' || encoding === 'pkcs12'
  if (path !== undefined) {
    await save(path, data, holdsKey, context)
    return `${encoding === 'pem' ? 'PEM' : what} written to ${path}`
  }
  const result = raw ? data : data.toString(encoding.endsWith('pem') ? 'latin1' : 'base64')
  // A key in PEM is masked for its form, and no other encoding has one to be known by.
  if (holdsKey && encoding !== 'pem') context.environment.secrets?.add([result])
  return result
}

export const GLOB_PATH = required(text, 'The files, as a wildcard.')

/** What `look` finds in each file that matches, by path. */
export function eachFile(
  pattern: string,
  context: Context,
  look: (data: Buffer) => Plain | undefined,
): Map<string, Plain> {
  const { read } = context.use(hostFiles)
  const found = new Map<string, Plain>()
  for (const path of expandGlob(read, pattern)) {
    const data = read.isFile(path) ? read.bytes(path) : undefined
    const result = data && look(data)
    if (result !== undefined) found.set(path, result)
  }
  return found
}
