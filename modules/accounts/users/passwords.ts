import { randomBytes } from 'node:crypto'
import { refine, text } from '../../../shared/data/params/types.ts'

const SCHEMES = { sha256: '$5$', sha512: '$6$' }

export const cryptSalt = refine(text, 'letters, digits, dots and slashes', (value) =>
  /^(rounds=\d+\$)?[./\dA-Za-z]+$/.test(value) ? value : undefined,
)

/** A hash as crypt(3) makes it. */
export async function hashPassword(
  password: string,
  scheme: keyof typeof SCHEMES = 'sha512',
  salt?: string,
): Promise<string> {
  const { encrypt } = await import('unixcrypt')
  return encrypt(password, SCHEMES[scheme] + (salt ?? randomBytes(12).toString('base64').replaceAll('+', '.')))
}

/** `current` if that is a hash of this password, so that a second run changes nothing; otherwise a new hash. */
export async function keepOrHash(password: string, current: string): Promise<string> {
  const { encrypt } = await import('unixcrypt')
  const setting = /^(\$[56]\$(?:rounds=\d+\$)?[./\dA-Za-z]+)\$/.exec(current)?.[1]
  return setting !== undefined && encrypt(password, setting) === current ? current : hashPassword(password)
}
