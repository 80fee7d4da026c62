import { isUtf8 } from 'node:buffer'
import { join } from 'node:path'
import { BrineError, unlessRefused } from '../../base/errors/brine-error.ts'
import { SourceError, type SourceLocation } from '../../base/errors/source-error.ts'
import { readOptions } from '../../config/read-options.ts'
import { RENDER_OPTIONS } from '../../config/render-options.ts'
import { Dict } from '../../data/values/dict.ts'
import { str } from '../../data/values/repr.ts'
import type { Value } from '../../data/values/value.ts'
import { deeper } from '../../data/values/walk.ts'
import { loadYaml } from '../../data/yaml/load.ts'
import { stringsIn } from '../../secrets/secret-keys.ts'
import { runProgram } from '../../system/process/run-program.ts'
import type { RenderScope, Stage } from '../scope.ts'

const MESSAGE = /(-----BEGIN PGP MESSAGE-----.*?-----END PGP MESSAGE-----)/s
const TIMEOUT_MS = 60_000

type GpgScope = Pick<RenderScope, 'opts' | 'noteImpure' | 'noteSecret' | 'standInFor'>

interface Piece {
  readonly source: string
  readonly encrypted: boolean
  readonly bytes: Buffer
}

/** Replaces every armoured message, in a text or in the values of data, with what it decrypts to. */
export async function decryptStage(input: Stage, scope: GpgScope): Promise<Stage> {
  if (typeof input.value !== 'string') return { ...input, value: await decryptData(input.value, [], input, scope) }
  const pieces = await decryptPieces(input.value, scope, input.locateOffset)
  for (const { encrypted, bytes } of pieces) if (encrypted) noteValues(bytes.toString(), scope)
  return {
    ...input,
    value: assemble(pieces),
    locateOffset: (offset) => input.locateOffset(sourceOffset(pieces, offset)),
  }
}

/** The same for data that is no part of a render. `file` names it in errors. */
export function decryptValue(value: Value, file: string, opts: Dict): Promise<Value> {
  const locate = (): SourceLocation => ({ file, line: 1 })
  return decryptData(value, [], { value, locate, locateOffset: locate }, { opts, noteImpure() {} })
}

/** A message may hold a whole document, whose values will be seen apart from the lines that they were on. */
function noteValues(plaintext: string, scope: GpgScope): void {
  // It need not be YAML. If it should be, the next renderer says what is wrong.
  const document = unlessRefused(() => loadYaml(plaintext)) ?? null
  if (typeof document !== 'string') for (const value of stringsIn(document)) scope.noteSecret?.(value)
}

async function decryptData(value: Value, keys: readonly Value[], input: Stage, scope: GpgScope): Promise<Value> {
  if (typeof value === 'string') {
    if (!MESSAGE.test(value)) return value
    return scope.standInFor?.(value) ?? assemble(await decryptPieces(value, scope, () => input.locate(keys)))
  }
  deeper(keys.length - 1)
  if (value instanceof Dict) {
    for (const [key, item] of value) value.set(key, await decryptData(item, [...keys, key], input, scope))
  } else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) value[index] = await decryptData(item, [...keys, index], input, scope)
  }
  return value
}

async function decryptPieces(
  text: string,
  scope: GpgScope,
  locate: (offset: number) => SourceLocation,
): Promise<Piece[]> {
  const pieces: Piece[] = []
  let offset = 0
  for (const [index, source] of text.split(MESSAGE).entries()) {
    const encrypted = index % 2 === 1
    if (encrypted) scope.noteImpure('the gpg renderer')
    try {
      pieces.push({ source, encrypted, bytes: encrypted ? await decrypt(source, scope) : Buffer.from(source) })
    } catch (error) {
      throw error instanceof BrineError ? new SourceError(error.code, error.message, locate(offset)) : error
    }
    offset += source.length
  }
  return pieces
}

async function decrypt(message: string, scope: GpgScope): Promise<Buffer> {
  const keyring = keyringOf(scope.opts)
  const { stdout, stderr, timedOut } = await runProgram(
    ['gpg', '--homedir', keyring, '--batch', '--no-tty', '--status-fd', '2', '--decrypt'],
    // A message that was pasted on one line has its line breaks spelled out.
    { stdin: message.replaceAll('\\n', '\n'), timeoutMs: TIMEOUT_MS },
  )
  // The exit status will not do: it is not zero for a sound message whose signer is unknown.
  const reported = (status: string): boolean => new RegExp(`^\\[GNUPG:\\] ${status}\\b`, 'm').test(stderr.toString())
  if (reported('DECRYPTION_OKAY') && !reported('DECRYPTION_FAILED') && !timedOut) {
    scope.noteSecret?.(stdout)
    return stdout
  }
  const cause = reported('NO_SECKEY')
    ? `no secret key for it is in ${keyring}`
    : `it is damaged, or ${keyring} is unusable`
  throw new BrineError('failed', `cannot decrypt this message: ${timedOut ? 'gpg did not answer in time' : cause}`)
}

function keyringOf(opts: Dict): string {
  const { gpg_keydir } = readOptions({ gpg_keydir: RENDER_OPTIONS.gpg_keydir }, opts)
  return gpg_keydir ?? join(str(opts.get('config_dir') ?? '/etc/brine'), 'gpgkeys')
}

/** Final line breaks go, since `echo secret | gpg` adds one. What is not text stays bytes. */
function assemble(pieces: readonly Piece[]): Value {
  const whole = Buffer.concat(pieces.map(({ bytes }) => bytes))
  const end = pieces.length > 1 ? whole.findLastIndex((byte) => byte !== 0x0a) + 1 : whole.length
  return isUtf8(whole) ? whole.toString('utf8', 0, end) : new Uint8Array(whole.subarray(0, end))
}

/** An offset inside what a message decrypted to leads back to the start of that message. */
function sourceOffset(pieces: readonly Piece[], offset: number): number {
  let [before, remaining] = [0, offset]
  for (const { source, encrypted, bytes } of pieces) {
    const { length } = bytes.toString()
    if (remaining < length) return before + (encrypted ? 0 : remaining)
    before += source.length
    remaining -= length
  }
  return before
}
