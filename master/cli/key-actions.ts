import { readFile, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { createInterface } from 'node:readline'
import { BrineError, isSystemError } from '../../shared/base/errors/brine-error.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { formatKey, KeyPair, parseKey } from '../../shared/system/crypto/keys.ts'
import { makePrivateDirectory } from '../../shared/system/files/private-files.ts'
import { checkedId, matches } from '../core/keys/ids.ts'
import type { KeyDestination } from '../core/keys/key-ring.ts'
import { keyFingerprint, kindOf, type MinionKind, type PublicKey, saltKey } from '../core/keys/key-text.ts'
import {
  ALL_STATES,
  type Detail,
  detailsByState,
  idsByState,
  masterDetails,
  SALT_MASTER_KEY,
  sortedById,
} from '../core/keys/listing.ts'
import type { KeyRecord, KeyState } from '../core/store.ts'
import { cleanPem, readPublicKey } from '../transports/salt/wire/rsa.ts'
import type { KeyClient } from './key-client.ts'

/** One run of `brine-key`. Each action gives the exit status. */
export class KeyActions {
  constructor(
    private readonly ask: KeyClient,
    private readonly printer: Printer,
    private readonly flags: { readonly yes?: boolean; readonly kind?: MinionKind },
  ) {}

  async list(states: readonly KeyState[]): Promise<number> {
    this.printer.print(idsByState(this.#ofKind((await this.ask('keys', {})).keys), states))
    return Exit.success
  }

  /** Without a pattern, all keys and the master's own. */
  async show(pattern: string | undefined, detail: Detail): Promise<number> {
    const { keys, ...own } = await this.ask('keys', { withSaltMasterKey: matches(SALT_MASTER_KEY, pattern ?? '*') })
    const wanted = this.#ofKind(keys).filter(({ id }) => matches(id, pattern ?? '*'))
    const shown = masterDetails(own, detail, pattern)
    shown.update(detailsByState(wanted, detail))
    this.printer.print(shown)
    return shown.size > 0 ? Exit.success : this.#noMatch(pattern, ALL_STATES)
  }

  /** Only the very keys that were shown are moved, so none can be slipped in while the question is on the screen. */
  async move(pattern: string | undefined, from: readonly KeyState[], to: KeyDestination): Promise<number> {
    const keys = sortedById(this.#ofKind((await this.ask('keys', {})).keys)).filter(
      (key) => from.includes(key.state) && matches(key.id, pattern ?? '*'),
    )
    if (keys.length === 0) return this.#noMatch(pattern, from)
    if (!this.flags.yes && !(await this.#confirm(keys, to))) return Exit.failed
    const moved = await this.ask('moveKeys', { keys, to })
    if (this.printer.format !== 'key') this.printer.print(Dict.of({ [to]: moved.map(({ id }) => id) }))
    else for (const { id } of moved) process.stdout.write(`Key for minion ${id} ${to}.\n`)
    if (moved.length < keys.length)
      throw new BrineError('failed', `${keys.length - moved.length} of the keys changed meanwhile, and were left alone`)
    return Exit.success
  }

  /** Accepts a public key before its minion first connects. The file's name gives the id. */
  async preseed(path: string): Promise<number> {
    const id = checkedId(basename(path, '.pub'))
    const key = { id, state: 'accepted', ...(await readPublicKeyFile(path)) } as const
    const state = await this.ask('addKey', key)
    if (state === 'denied')
      throw new BrineError('failed', `'${id}' has a different key already. Delete it first: brine-key -d ${id}`)
    if (state !== 'accepted') await this.ask('moveKeys', { keys: [{ ...key, state }], to: 'accepted' })
    process.stdout.write(`Key for minion ${id} accepted.\n`)
    return Exit.success
  }

  #ofKind(keys: readonly KeyRecord[]): KeyRecord[] {
    const { kind } = this.flags
    return keys.filter((key) => kind === undefined || kindOf(key) === kind)
  }

  async #confirm(keys: readonly KeyRecord[], to: KeyDestination): Promise<boolean> {
    process.stderr.write(`The following keys are going to be ${to}:\n`)
    for (const key of keys)
      process.stderr.write(
        `  ${key.id}  (${key.state}, ${kindOf(key) === 'salt' ? 'Salt minion, ' : ''}${keyFingerprint(key)})\n`,
      )
    return confirm()
  }

  /** Having nothing to do is no failure for `--accept-all` and its like. */
  #noMatch(pattern: string | undefined, states: readonly KeyState[]): number {
    const kinds = states.length === ALL_STATES.length ? '' : `${states.join(' or ')} `
    process.stderr.write(
      pattern === undefined ? `There are no ${kinds}keys.\n` : `No ${kinds}key matches '${pattern}'.\n`,
    )
    return pattern === undefined ? Exit.success : Exit.noMatch
  }
}

/** A Brine minion's key, or the minion.pub of a Salt minion. */
async function readPublicKeyFile(path: string): Promise<PublicKey> {
  const contents = await readFile(path, 'utf8')
  if (!contents.includes('PUBLIC KEY-----'))
    return { algorithm: 'x25519', publicKey: parseKey('public', contents, path) }
  readPublicKey(contents)
  return saltKey(cleanPem(contents))
}

export async function confirm(): Promise<boolean> {
  process.stderr.write('Proceed? [y/N] ')
  for await (const line of createInterface({ input: process.stdin })) {
    process.stdin.destroy()
    if (/^\s*y/i.test(line)) return true
    break
  }
  process.stderr.write('Nothing was changed. Use -y to skip the question.\n')
  return false
}

export async function generateKeys(id: string, folder: string): Promise<number> {
  const { secretKey, publicKey } = new KeyPair()
  const base = join(folder, checkedId(id))
  await makePrivateDirectory(folder)
  await writeFile(`${base}.key`, formatKey('secret', secretKey), { flag: 'wx', mode: 0o600 }).catch(
    (error: unknown) => {
      throw isSystemError(error, 'EEXIST') ? new BrineError('failed', `${base}.key exists already`) : error
    },
  )
  await writeFile(`${base}.pub`, formatKey('public', publicKey))
  process.stdout.write(
    `Put ${base}.key in the minion's pki_dir as brine-minion.key, and run: brine-key --preseed ${base}.pub\n`,
  )
  return Exit.success
}
