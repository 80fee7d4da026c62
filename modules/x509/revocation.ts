// Revocation lists as the arguments describe them.
import type { KeyObject } from 'node:crypto'
import { type Extension, type Name, RevokedCertificate, TBSCertList, Time, Version } from '@peculiar/asn1-x509'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { didYouMean } from '../../shared/base/errors/suggest.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { type Args, optional } from '../../shared/data/params/params.ts'
import { dict, listOf, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { readSigner } from './drafts.ts'
import { buildExtensions, ENTRY_KINDS, type Kinds, LIST_KINDS } from './extensions/extensions.ts'
import type { Parties } from './extensions/kind.ts'
import { cRLNumber } from './extensions/revocation-kinds.ts'
import { fromSerial, integerOf, tryParse } from './formats/der.ts'
import type { Revocation, RevocationList } from './formats/documents.ts'
import { signWith } from './formats/signatures.ts'
import { daysFromNow, time } from './formats/times.ts'
import { type Inputs, input } from './inputs.ts'
import { type LIST_PARAMS, serialNumber } from './params.ts'

const ENTRY = {
  name: "an entry of 'revoked'",
  params: {
    certificate: optional(input, 'The certificate.'),
    serial_number: optional(serialNumber, 'Or else its serial number.'),
    not_after: optional(time, 'When that expires.'),
    revocation_date: optional(time, 'When it was revoked.'),
    extensions: optional(dict, 'The extensions of the entry.'),
    reason: optional(text, 'An older name for the extension CRLReason.'),
  },
}

export interface ListDraft {
  readonly issuer: Name
  readonly signingKey: KeyObject
  readonly revocations: readonly Revocation[]
  readonly extensions: readonly Extension[]
}

type ListArgs = Args<typeof LIST_PARAMS>

interface DraftOptions {
  /** The list that is there now. Entries keep its dates, unless they give their own. */
  readonly current?: RevocationList
  /** What an automatic number adds to that list's: 0 to compare with it, and 1 to replace it. */
  readonly step: 0n | 1n
  warn(message: string): void
}

export function draftList(args: ListArgs, inputs: Inputs, { current, step, warn }: DraftOptions): ListDraft {
  function allExtensions(kinds: Kinds, settings: Dict, parties: Parties): Extension[] {
    const known = Object.keys(kinds)
    for (const name of settings.keys().map(str))
      if (!known.includes(name)) warn(`The extension '${name}' has no effect.${didYouMean(name, known)}`)
    return buildExtensions(kinds, settings, parties)
  }

  const signer = inputs.certificate(args.signing_cert, 'signing_cert')
  const signingKey = readSigner(inputs, args.signing_private_key, args.signing_private_key_passphrase, signer)
  const dates = new Map(current?.revocations.map(({ serial, date }) => [serial, date]))
  const revocations = new Map<bigint, Revocation>()
  for (const written of args.revoked) {
    const entry = bind(ENTRY, [], withoutLabel(written), () => {})
    const certificate =
      entry.certificate === undefined ? undefined : inputs.certificate(entry.certificate, 'certificate')
    const serial = certificate?.serial ?? entry.serial_number
    if (serial === undefined)
      throw new BrineError('invalid', "each entry of 'revoked' needs certificate or serial_number")
    const notAfter = certificate?.notAfter ?? entry.not_after
    if (notAfter !== undefined && notAfter < new Date() && !args.include_expired) continue
    const extensions = allExtensions(
      ENTRY_KINDS,
      Dict.of({ CRLReason: entry.reason }).update(entry.extensions ?? []),
      {},
    )
    revocations.set(serial, { serial, extensions, date: entry.revocation_date ?? dates.get(serial) ?? new Date() })
  }

  const settings = new Dict(args.extensions)
  if (settings.get('cRLNumber') === 'auto') {
    const last = current?.extensions.find(({ extnID }) => extnID === cRLNumber.id)
    settings.set('cRLNumber', String(last === undefined ? 1n : integerOf(tryParse(last.extnValue.buffer)) + step))
  }
  const extensions = allExtensions(LIST_KINDS, settings, { signer })
  return { issuer: signer.subject, signingKey, revocations: [...revocations.values()], extensions }
}

/** The older form of an entry is `label: [{certificate: ...}, {reason: ...}]`. */
function withoutLabel(entry: Dict): Dict {
  const parts = entry.size === 1 ? listOf(dict).read(entry.values()[0] ?? null) : undefined
  return parts === undefined ? entry : new Dict(parts.flatMap((part) => [...part]))
}

export function signList({ issuer, signingKey, revocations, extensions }: ListDraft, args: ListArgs): Buffer {
  const unlessEmpty = <T>(items: readonly T[]): T[] | undefined => (items.length === 0 ? undefined : [...items])
  const entries = revocations.map(
    (entry) =>
      new RevokedCertificate({
        userCertificate: fromSerial(entry.serial),
        revocationDate: new Time(entry.date),
        crlEntryExtensions: unlessEmpty(entry.extensions),
      }),
  )
  return signWith(
    signingKey,
    args.digest,
    (signature) =>
      new TBSCertList({
        version: Version.v2,
        signature,
        issuer,
        thisUpdate: new Time(new Date()),
        nextUpdate: new Time(daysFromNow(args.days_valid)),
        revokedCertificates: unlessEmpty(entries),
        crlExtensions: unlessEmpty(extensions),
      }),
  )
}
