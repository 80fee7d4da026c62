import { existsSync, readFileSync } from 'node:fs'
import { createSecureContext, type SecureContext } from 'node:tls'
import type { Certificate } from './certificate.ts'

/** Where Debian, Red Hat and SUSE keep the certificate authorities that the host trusts. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
]

/** Parsing a bundle takes tens of milliseconds, but a state may have added to it since the last request. */
let last: { readonly pem: string; readonly certificate?: Certificate; readonly context: SecureContext } | undefined

/**
 * Trusts `bundle`, or else what the host does: Node's own list lacks a company's authority. Undefined, which means that
 * list, on a host that has no bundle.
 */
export function trusting(bundle: string | undefined, certificate?: Certificate): SecureContext | undefined {
  const paths = bundle === undefined ? hostBundles() : [bundle]
  if (paths.length === 0) return certificate && createSecureContext(certificate)
  const pem = paths.map((path) => readFileSync(path, 'latin1')).join('\n')
  if (last?.pem !== pem || last.certificate !== certificate)
    last = { pem, certificate, context: createSecureContext({ ca: pem, ...certificate }) }
  return last.context
}

function hostBundles(): string[] {
  const system = SYSTEM_BUNDLES.find(existsSync)
  return system === undefined ? [] : [system, process.env.NODE_EXTRA_CA_CERTS ?? ''].filter(existsSync)
}
