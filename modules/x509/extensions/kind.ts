import type { KeyObject } from 'node:crypto'
import type { Extension, Name } from '@peculiar/asn1-x509'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { type Bytes, decode } from '../formats/der.ts'

/** The certificate that signs. One that signs itself has no extensions yet. */
export interface Signer {
  readonly publicKey: KeyObject
  readonly issuer: Name
  readonly serial: bigint
  readonly extensions: readonly Extension[]
}

/** What the value of an extension may depend on. A request has no signer, and a revocation list no subject. */
export interface Parties {
  readonly subjectKey?: KeyObject
  readonly signer?: Signer
}

/** One kind of extension, both ways. */
export interface ExtensionKind {
  readonly id: string
  /** What `changes` calls it, if not by its argument's name. */
  readonly reportedAs?: string
  /** RFC 5280 forbids it to be critical. */
  readonly neverCritical?: true
  /** `value` is as `readNotation` gives it, and `given` is as it was written. Gives what `encode` takes. */
  build(value: Value[] | Dict, parties: Parties, given: Value): object
  describe(der: Bytes): { readonly [field: string]: Plain }
}

export function findExtension<T>(extensions: readonly Extension[], id: string, schema: new () => T): T | undefined {
  const found = extensions.find(({ extnID }) => extnID === id)
  return found && decode(found.extnValue.buffer, schema)
}
