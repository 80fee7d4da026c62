import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { type LocalSetup, localMinion } from '../../support/local.ts'
import { scratch } from '../../support/scratch.ts'
import { stateOn } from '../../unit/states/functions/commands/subject.ts'

/** A folder with a CA and a key that OpenSSL made: `ca.key`, `ca.crt` and `www.key`. */
export function pki() {
  const folder = scratch()
  const at = (name: string) => join(folder, name)
  /** Throws if OpenSSL fails. */
  const openssl = (line: string, ...more: string[]) =>
    execFileSync('openssl', [...line.split(' '), ...more], { cwd: folder, encoding: 'utf8', stdio: 'pipe' })
  const makeKey = (name: string) => openssl(`genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out ${name}`)
  function makeCa(name = 'ca') {
    makeKey(`${name}.key`)
    openssl(
      `req -x509 -key ${name}.key -days 3650 -out ${name}.crt -subj /C=DE/CN=${name} -addext subjectAltName=DNS:ca.test`,
    )
  }
  makeCa()
  makeKey('www.key')
  const read = (name: string) => readFileSync(at(name), 'latin1')
  const modeOf = (name: string) => statSync(at(name)).mode & 0o777
  const snapshot = () => readdirSync(folder).map((name) => [name, read(name), modeOf(name)])
  const signer = { signing_private_key: at('ca.key'), signing_cert: at('ca.crt') }
  return { folder, at, openssl, makeKey, makeCa, read, modeOf, snapshot, signer }
}

/** The same, with a masterless minion to work on it. */
export function pkiHost(setup: LocalSetup = {}) {
  const files = pki()
  const minion = localMinion(setup)
  const state = (fun: string, name: string, args = {}) =>
    stateOn(minion, `x509.${fun}`, { name: files.at(name), ...args }, files.snapshot)
  const call = async (fun: string, args = {}) => (await minion.run(`x509.${fun}`, [], args)).plain
  const certificate = (args = {}, name = 'www.crt') =>
    state('certificate_managed', name, { ...files.signer, private_key: files.at('www.key'), CN: 'www', ...args })
  return { ...files, minion, state, call, certificate }
}
