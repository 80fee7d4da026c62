import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { scratch } from './scratch.ts'

/** The files of a certificate for 127.0.0.1, and of its key. */
export function selfSigned(folder = scratch()) {
  const [cert, key] = [join(folder, 'cert'), join(folder, 'key')]
  const words =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', [...words.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' })
  return { cert, key }
}
