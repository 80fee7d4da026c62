import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto'
import { readdir, readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { BrineError, isExpected, unlessMissing } from '../../../shared/base/errors/brine-error.ts'
import { isMinionId, MINION_ID_RULE } from '../../../shared/protocol/names.ts'
import { cleanPem, readPublicKey } from './wire/rsa.ts'

const FOLDERS = {
  accepted: 'minions',
  pending: 'minions_pre',
  rejected: 'minions_rejected',
  denied: 'minions_denied',
} as const
const MAX_FILE_BYTES = 64 * 1024

export type SaltKeyState = keyof typeof FOLDERS

export interface SaltPki {
  readonly privateKey: KeyObject
  readonly publicKey: string
  /** For `master_sign_pubkey`. */
  readonly signingKey: KeyObject | undefined
  /** For `master_use_pubkey_signature`, in base64. */
  readonly signature: string | undefined
  /** An id can be in several states: a denied key is another host's claim to an id that is taken. */
  readonly minions: readonly { readonly id: string; readonly state: SaltKeyState; readonly publicKey: string }[]
  /** Files among the minions' keys that cannot be taken over. */
  readonly skipped: readonly { readonly path: string; readonly reason: string }[]
}

export interface PkiSettings {
  /** `key_pass`. */
  readonly passphrase?: string
  /** `signing_key_pass`. */
  readonly signingPassphrase?: string
  /** `master_sign_key_name`. */
  readonly signingKeyName?: string
  /** `master_pubkey_signature`. */
  readonly signatureName?: string
}

/** Reads a Salt master's `pki_dir`, and changes nothing in it. */
export async function readSaltPki(folder: string, settings: PkiSettings = {}): Promise<SaltPki> {
  const { signingKeyName = 'master_sign', signatureName = 'master_pubkey_signature' } = settings
  const privateKey = await readPrivateKey(join(folder, 'master.pem'), settings.passphrase, 'key_pass')
  if (privateKey === undefined)
    throw new BrineError('not_found', `${folder} has no master.pem. Salt's is usually in /etc/salt/pki/master`)
  const signingPath = join(folder, `${signingKeyName}.pem`)
  return {
    privateKey,
    publicKey: await readPublicHalf(join(folder, 'master.pub'), privateKey),
    signingKey: await readPrivateKey(signingPath, settings.signingPassphrase, 'signing_key_pass'),
    signature: (await unlessMissing(readText(join(folder, signatureName))))?.trim(),
    ...(await readMinionKeys(folder)),
  }
}

async function readText(path: string): Promise<string> {
  const status = await stat(path)
  if (!status.isFile() || status.size > MAX_FILE_BYTES) throw new BrineError('invalid', `${path} is not a key file`)
  return readFile(path, 'utf8')
}

async function readPrivateKey(path: string, passphrase: string | undefined, option: string) {
  const pem = await unlessMissing(readText(path))
  if (pem === undefined) return undefined
  try {
    const key = createPrivateKey({ key: pem, passphrase: passphrase ?? '' })
    if (key.asymmetricKeyType === 'rsa') return key
  } catch {
    if (pem.includes('ENCRYPTED'))
      throw new BrineError('denied', `${path} is encrypted, and needs the passphrase in Salt's '${option}'`)
  }
  throw new BrineError('invalid', `${path} is not an RSA private key in PEM`)
}

async function readPublicHalf(path: string, privateKey: KeyObject): Promise<string> {
  const derived = createPublicKey(privateKey)
  const pem = await unlessMissing(readText(path))
  if (pem === undefined) return cleanPem(String(derived.export({ type: 'spki', format: 'pem' })))
  try {
    if (readPublicKey(pem).equals(derived)) return cleanPem(pem)
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    throw new BrineError('invalid', `${path}: ${error.message}`)
  }
  throw new BrineError('invalid', `${path} is not the public half of master.pem`)
}

async function readMinionKeys(folder: string): Promise<Pick<SaltPki, 'minions' | 'skipped'>> {
  const minions: SaltPki['minions'][number][] = []
  const skipped: SaltPki['skipped'][number][] = []
  for (const [state, name] of Object.entries(FOLDERS) as [SaltKeyState, string][]) {
    const ids = (await unlessMissing(readdir(join(folder, name)))) ?? []
    // Salt keeps caches of its own here, under names that start with a dot.
    for (const id of ids.filter((file) => !file.startsWith('.')).sort()) {
      const path = join(folder, name, id)
      try {
        if (!isMinionId(id)) throw new BrineError('invalid', MINION_ID_RULE)
        const publicKey = cleanPem(await readText(path))
        readPublicKey(publicKey)
        minions.push({ id, state, publicKey })
      } catch (error) {
        if (!isExpected(error)) throw error
        skipped.push({ path, reason: error.message })
      }
    }
  }
  return { minions, skipped }
}
