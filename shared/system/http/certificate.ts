import { readFileSync } from 'node:fs'
import { createSecureContext } from 'node:tls'
import { BrineError, messageOf } from '../../base/errors/brine-error.ts'

/** Both in PEM. */
export interface Certificate {
  readonly cert: string
  readonly key: string
}

/** Reads the files that the options `PREFIX_crt` and `PREFIX_key` name, and checks that they belong together. */
export function readCertificate(prefix: string, certPath?: string, keyPath?: string): Certificate | undefined {
  if (certPath === undefined && keyPath === undefined) return undefined
  if (certPath === undefined) throw new BrineError('invalid', `option '${prefix}_key' needs '${prefix}_crt'`)
  try {
    const certificate = { cert: readFileSync(certPath, 'latin1'), key: readFileSync(keyPath ?? certPath, 'latin1') }
    // An empty file would pass for none.
    if (certificate.cert === '' || certificate.key === '') throw new Error('a file is empty')
    createSecureContext(certificate)
    return certificate
  } catch (error) {
    throw new BrineError(
      'invalid',
      `options '${prefix}_crt' and '${prefix}_key' must name a certificate and its key, in PEM: ${messageOf(error)}`,
    )
  }
}
