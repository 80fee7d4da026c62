import { X509Certificate } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { messageOf } from '../../shared/base/errors/brine-error.ts'
import { bind } from '../../shared/data/params/bind.ts'
import { defaulted, required } from '../../shared/data/params/params.ts'
import { dict, either, integer, mapOf, oneOrMore, text } from '../../shared/data/params/types.ts'
import { fromPlain, type Plain } from '../../shared/data/values/convert.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { FaultLog } from '../../shared/system/log/fault-log.ts'
import { type Beacon, poll } from './beacon.ts'

const DAY_MS = 86_400_000

const notifyDays = (fallback: number) =>
  defaulted(integer, fallback, 'Fire from this many days before the end. With less than zero, always.')

/** Fires while any of its certificates is near its end, or past it. */
export const certInfo: Beacon = (run) => {
  const params = {
    files: required(oneOrMore(either(text, mapOf(dict))), 'Paths, each perhaps with a `notify_days` of its own.'),
    notify_days: notifyDays(45),
  }
  const { files, notify_days } = bind({ name: 'the cert_info beacon', params }, [], run.settings)
  const watched = files
    .flatMap((file): [string, Dict][] => (typeof file === 'string' ? [[file, new Dict()]] : [...file]))
    .map(([path, own]) => ({
      path,
      days: bind({ name: path, params: { notify_days: notifyDays(notify_days) } }, [], own).notify_days,
      faults: new FaultLog(run.log),
    }))
  return poll(run, async () => {
    const certificates: Plain[] = []
    for (const { path, days, faults } of watched) {
      try {
        const certificate = new X509Certificate(await readFile(path))
        const daysLeft = Math.floor((Date.parse(certificate.validTo) - Date.now()) / DAY_MS)
        if (days < 0 || daysLeft <= days) certificates.push(describe(path, certificate))
        faults.clear()
      } catch (error) {
        faults.report(`the cert_info beacon cannot read the certificate ${path}: ${messageOf(error)}`)
      }
    }
    if (certificates.length > 0) run.emit('', Dict.of({ certificates: fromPlain(certificates) }))
  })
}

function describe(cert_path: string, certificate: X509Certificate): Plain {
  const { subject, issuer } = certificate.toLegacyObject()
  const { validFrom, validTo, serialNumber, subjectAltName } = certificate
  const serial = BigInt(`0x${serialNumber.replace('-', '')}`)
  return {
    cert_path,
    ...nameFields('issuer', issuer),
    ...nameFields('subject', subject),
    ...timeFields('notAfter', validTo),
    ...timeFields('notBefore', validFrom),
    serial_number: serial <= Number.MAX_SAFE_INTEGER ? Number(serial) : serial,
    extensions: subjectAltName === undefined ? [] : [{ ext_name: 'subjectAltName', ext_data: subjectAltName }],
    has_expired: Date.parse(validTo) < Date.now(),
  }
}

/** An attribute that a name repeats comes as a list. */
function nameFields(field: string, name: object = {}): Record<string, Plain> {
  const pairs = Object.entries(name).flatMap(([type, values]) =>
    [values].flat().map((value) => [type, `${value}`] as const),
  )
  return { [field]: pairs.map(([type, value]) => `${type}="${value}"`).join(), [`${field}_dict`]: new Map(pairs) }
}

function timeFields(field: string, written: string): Record<string, Plain> {
  const time = `${new Date(written).toISOString().slice(0, 19).replace('T', ' ')}Z`
  return { [field]: time, [`${field}_raw`]: time.replace(/[- :]/g, '') }
}
