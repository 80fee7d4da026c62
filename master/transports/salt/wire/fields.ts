import * as z from 'zod'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { Dict } from '../../../../shared/data/values/dict.ts'
import type { Value } from '../../../../shared/data/values/value.ts'
import { TARGET_TYPES } from '../../../../shared/targeting/target-types.ts'
import { NONCE_LENGTH } from './cipher.ts'
import { asBuffer } from './msgpack.ts'
import { ENCRYPTION_HASHES, type EncryptionAlgorithm, SIGNING_HASHES, type SigningAlgorithm } from './rsa.ts'

export const BYTES = z
  .custom<string | Uint8Array>((value) => typeof value === 'string' || value instanceof Uint8Array)
  .transform(asBuffer)
export const DICT = z.instanceof(Dict)
export const VALUE = z.custom<Value>((value) => value !== undefined)
export const TARGET = z.union([z.string(), z.array(z.string()).transform((ids) => ids.join(','))])
export const TARGET_TYPE = z.enum(TARGET_TYPES).default('glob')
export const NONCE = z.string().regex(new RegExp(`^[0-9a-f]{${NONCE_LENGTH}}$`))

/** Minions from before the algorithms could be chosen name none. */
export const ALGORITHMS = {
  enc_algo: z.enum(Object.keys(ENCRYPTION_HASHES) as EncryptionAlgorithm[]).default('OAEP-SHA1'),
  sig_algo: z.enum(Object.keys(SIGNING_HASHES) as SigningAlgorithm[]).default('PKCS1v15-SHA1'),
}

/** Checks the fields of a dict that `schema` names. Python's None counts as a field that is left out. */
export function readFields<S extends z.ZodObject>(schema: S, value: Value | undefined, what: string): z.output<S> {
  if (!(value instanceof Dict)) throw new BrineError('invalid', `malformed ${what}: it is not a dict`)
  const fields: Record<string, Value | undefined> = {}
  for (const name of Object.keys(schema.shape)) fields[name] = value.get(name) ?? undefined
  const parsed = schema.safeParse(fields)
  if (parsed.success) return parsed.data
  throw new BrineError('invalid', `malformed ${what}: bad or missing '${String(parsed.error.issues[0]?.path[0])}'`)
}
