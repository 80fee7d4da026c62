import { BrineError } from '../../base/errors/brine-error.ts'

type KeyKind = 'public' | 'secret'

/** One line: the kind, the format's version, and the key in base64. */
export function formatKey(kind: KeyKind, key: Uint8Array): string {
  return `brine-${kind}-key-v1 ${Buffer.from(key).toString('base64')}\n`
}

export function parseKey(kind: KeyKind, contents: string, path: string): Uint8Array {
  const [, foundKind, encoded] = /^brine-(\w+)-key-v1 ([\w+/]{43}=)$/.exec(contents.trim()) ?? []
  if (encoded === undefined || foundKind !== kind) throw new BrineError('invalid', `${path} is not a Brine ${kind} key`)
  return Buffer.from(encoded, 'base64')
}
