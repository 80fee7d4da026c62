import type { KeyObject } from 'node:crypto'
import { join } from 'node:path'
import { oneLine } from '../../shared/base/text/terminal.ts'
import { Exit } from '../../shared/cli/exit.ts'
import type { Printer } from '../../shared/cli/printer.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { saltFingerprint, saltKey } from '../core/keys/key-text.ts'
import { ALL_STATES, idsByState, SECTIONS } from '../core/keys/listing.ts'
import type { ImportReport } from '../transports/salt/import-keys.ts'
import { type PkiSettings, readSaltPki, type SaltPki } from '../transports/salt/pki.ts'
import { confirm } from './key-actions.ts'
import type { KeyClient } from './key-client.ts'

const KEY_PAIR_WORDS: Readonly<Record<ImportReport['keyPair'], string>> = {
  imported: 'imported',
  unchanged: 'here already',
  replaced: 'imported in the place of another',
  signing: 'here already, with a new signing key or signature that a master reads when it starts',
}

export interface ImportFlags {
  readonly yes?: boolean
  readonly replaceKeyPair?: boolean
}

/** `brine-key --import-salt`. `opts` are the master's, which may have Salt's options about its key files. */
export async function importSalt(
  folder: string,
  { yes = false, replaceKeyPair = false }: ImportFlags,
  { opts, ask, printer }: { opts: Dict; ask: KeyClient; printer: Printer },
): Promise<number> {
  const pki = await readSaltPki(folder, settingsOf(opts))
  const request = {
    pair: {
      privateKey: pemOf(pki.privateKey),
      publicKey: pki.publicKey,
      signingKey: pki.signingKey && pemOf(pki.signingKey),
      signature: pki.signature,
    },
    keys: pki.minions.map(({ id, state, publicKey }) => ({ id, state, ...saltKey(publicKey) })),
    replaceKeyPair,
  }
  if (!yes) {
    const plan = await ask('importSalt', { ...request, dryRun: true })
    process.stderr.write(`This is going to be the result:\n${summary(plan, pki)}${skippedLines(plan, pki, folder)}`)
    if (!(await confirm())) return Exit.failed
  }
  const report = await ask('importSalt', { ...request, dryRun: false })
  process.stderr.write(skippedLines(report, pki, folder))
  if (printer.format === 'key') process.stdout.write(summary(report, pki))
  else {
    printer.print(
      Dict.of({
        key_pair: report.keyPair,
        master_finger: saltFingerprint(pki.publicKey),
        imported: idsByState(report.imported, ALL_STATES),
        unchanged: report.unchanged,
        skipped: new Dict(allSkipped(report, pki, folder).map(({ path, reason }) => [path, reason])),
      }),
    )
  }
  return Exit.success
}

function settingsOf(opts: Dict): PkiSettings {
  function option(name: string): string | undefined {
    const value = opts.get(name) ?? null
    return value === null ? undefined : str(value)
  }
  return {
    passphrase: option('key_pass'),
    signingPassphrase: option('signing_key_pass'),
    signingKeyName: option('master_sign_key_name'),
    signatureName: option('master_pubkey_signature'),
  }
}

function pemOf(key: KeyObject): string {
  return String(key.export({ type: 'pkcs8', format: 'pem' }))
}

function summary({ keyPair, imported, unchanged, skipped }: ImportReport, pki: SaltPki): string {
  const counts = ALL_STATES.map((state) => `${imported.filter((key) => key.state === state).length} ${state}`)
  return [
    `The master's key pair (${saltFingerprint(pki.publicKey)}): ${KEY_PAIR_WORDS[keyPair]}.\n`,
    `Minions' keys imported: ${counts.join(', ')}.\n`,
    `Here already: ${unchanged}. Skipped: ${skipped.length + pki.skipped.length}.\n`,
  ].join('')
}

function allSkipped({ skipped }: ImportReport, pki: SaltPki, folder: string): SaltPki['skipped'] {
  const refused = skipped.map(({ key, reason }) => ({ path: join(folder, SECTIONS[key.state], key.id), reason }))
  return [...pki.skipped, ...refused]
}

function skippedLines(report: ImportReport, pki: SaltPki, folder: string): string {
  return allSkipped(report, pki, folder)
    .map(({ path, reason }) => `${oneLine(`Skipped ${path}: ${reason}`)}\n`)
    .join('')
}
