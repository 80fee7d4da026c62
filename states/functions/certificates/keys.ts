import { authority } from '../../../modules/x509/authority.ts'
import {
  encodePrivateKey,
  generateKey,
  parsePrivateKey,
  sizeOf,
  wantedSize,
} from '../../../modules/x509/formats/keys.ts'
import { formatPem } from '../../../modules/x509/formats/pem.ts'
import { input } from '../../../modules/x509/inputs.ts'
import { KEY_PARAMS, OLDER_KEY_PARAMS } from '../../../modules/x509/params.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, required } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import { definePathState } from '../files/common/path-state.ts'
import { planFile } from '../files/content/plan-file.ts'
import {
  FILE_PARAMS,
  isOnly,
  NAME,
  planAbsence,
  planContents,
  UNSUPPORTED,
  type Verdict,
  wantedFile,
  when,
} from './managed-file.ts'

const PARAMS = {
  name: NAME,
  ...KEY_PARAMS,
  new: defaulted(
    flag,
    false,
    'Makes a new key on every run. With `prereq` on a certificate, only when that is renewed.',
  ),
  overwrite: defaulted(flag, false, 'Replaces a file that is not a key, or that the passphrase does not open.'),
  ...FILE_PARAMS,
  ...OLDER_KEY_PARAMS,
}

export const privateKeyManaged = definePathState({
  name: 'x509.private_key_managed',
  summary: 'Keep a private key of a given kind and size. Its mode is 0400 unless one is given.',
  params: PARAMS,
  unsupported: UNSUPPORTED,
  examples: ['/etc/pki/www.key: {x509.private_key_managed: [{algo: ec}]}'],
  plan: (path, args, probe) =>
    planContents(path, { ...args, mode: args.mode ?? 0o400 }, probe, {
      noun: 'private key',
      judge: (current) => judgeKey(path, current, args),
    }),
})

function judgeKey(path: string, current: Buffer | undefined, args: Args<typeof PARAMS>): Verdict {
  const { algo, encoding, passphrase, pkcs12_encryption_compat: compatible } = args
  const size = wantedSize(algo, args.bits ?? args.keysize)
  const generate = async () => encodePrivateKey(await generateKey(algo, size), encoding, passphrase, compatible)
  if (current === undefined || args.new) return { changes: { replaced: path }, contents: generate }

  const stored = parsePrivateKey(current, passphrase)
  if (stored === undefined || stored === 'locked') {
    if (!args.overwrite)
      throw new BrineError('invalid', `${whyUnread(stored, passphrase)}. Pass overwrite: true to replace it`)
    return { changes: stored ? { passphrase: true, created: path } : { replaced: path }, contents: generate }
  }
  const isSameKind = stored.key.asymmetricKeyType === algo
  const changes = {
    passphrase: when(Boolean(passphrase) && !stored.isEncrypted, true),
    algo: when(!isSameKind, algo),
    keysize: when(isSameKind && sizeOf(stored.key) !== size, size),
    encoding: when(stored.encoding !== encoding, encoding),
  }
  const rewrite = () => encodePrivateKey(stored.key, encoding, passphrase, compatible)
  return { changes, contents: isOnly(changes, 'passphrase', 'encoding') ? rewrite : generate }
}

function whyUnread(stored: 'locked' | undefined, passphrase: string | undefined): string {
  if (stored === undefined) return 'The existing file does not seem to be a private key'
  return passphrase ? 'The provided passphrase cannot decrypt the private key' : 'The existing file is encrypted'
}

export const pemManaged = definePathState({
  name: 'x509.pem_managed',
  summary: 'Keep one PEM entry in a file, properly laid out.',
  params: { name: NAME, text: required(input, 'The PEM. Its line breaks may be missing.'), ...FILE_PARAMS },
  unsupported: UNSUPPORTED,
  examples: ['/etc/pki/ca.crt: {x509.pem_managed: [{text: /srv/ca/ca.crt}]}'],
  async plan(path, args, probe) {
    const [entry, ...others] = probe.read(authority).inputs.pem(args.text, 'text')
    if (others.length > 0)
      probe.warn("Only the first PEM entry of 'text' is written. For all of them, use file.managed.")
    const file = await wantedFile(path, args, probe, entry.label.endsWith('PRIVATE KEY'))
    return planAbsence(path, args, probe) ?? planFile(probe, { ...file, body: Buffer.from(formatPem(entry)) })
  },
})
