import { hash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { normalizeText } from '../../../shared/base/text/lines.ts'
import { type HttpProxy, proxyFor, proxyUrl } from '../../../shared/system/http/proxy.ts'
import type { FileWriter } from '../../files/host/writer.ts'
import { runChecked, runTool } from '../../process/run-tool.ts'

const ARMOR = /-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----/gs
/** The first byte of a public-key packet, in the old format and the new. */
const PUBLIC_KEY_TAGS = [0x98, 0x99, 0x9a, 0xc6]

/** The binary form of a key, whichever form it came in. */
export function dearmor(key: Uint8Array): Buffer {
  const blocks = Array.from(Buffer.from(key).toString('latin1').matchAll(ARMOR), ([, block = '']) => {
    // Headers hold a colon, and the checksum begins with an equals sign.
    const data = block.split('\n').filter((line) => /^\s*[A-Za-z0-9+/][A-Za-z0-9+/=]*\s*$/.test(line))
    return Buffer.from(data.join(''), 'base64')
  })
  const binary = Buffer.concat(blocks.length > 0 ? blocks : [key])
  if (!PUBLIC_KEY_TAGS.includes(binary[0] ?? 0))
    throw new BrineError('invalid', 'the signing key is not an OpenPGP public key')
  return binary
}

/** apt tells the form of a key by the name of its file. It finds no key in text with CRLF or a byte-order mark. */
export function keyContents(key: Uint8Array, path: string): Uint8Array {
  const binary = dearmor(key)
  if (!path.endsWith('.asc')) return binary
  if (!binary.equals(key)) return Buffer.from(normalizeText(Buffer.from(key).toString()))
  throw new BrineError('invalid', `the signing key is binary, but apt would read ${path} as text`)
}

/** For a key that no line names with `signed-by`, and that apt therefore trusts for every repository. */
export function trustedKeyPath(keyOrId: Uint8Array | string): string {
  const name = typeof keyOrId === 'string' ? bareId(keyOrId) : hash('sha256', keyOrId).slice(0, 16)
  return `/etc/apt/trusted.gpg.d/brine-${name}.gpg`
}

export function receiveKeys(
  files: FileWriter,
  keyserver: string,
  keyids: readonly string[],
  armored: boolean,
  proxy: HttpProxy | undefined,
) {
  const url = keyserver.replace(/^(\w+:\/\/)?/, 'http://')
  const through = URL.canParse(url) ? proxyFor(new URL(url), proxy) : proxy
  return files.withScratchDirectory(async (home) => {
    const output = join(home, 'keys')
    const gpg = ['gpg', '--batch', `--homedir=${home}`] as const
    if (through !== undefined) await files.overwrite(join(home, 'dirmngr.conf'), `http-proxy ${proxyUrl(through)}\n`)
    try {
      await runChecked([...gpg, `--keyserver=${keyserver}`, '--recv-keys', ...keyids.map(bareId)])
      await runChecked([...gpg, ...(armored ? ['--armor'] : []), `--output=${output}`, '--export'])
      return await readFile(output)
    } finally {
      await runTool(['gpgconf', `--homedir=${home}`, '--kill', 'all'])
    }
  })
}

export function bareId(keyid: string): string {
  const id = keyid.replace(/^0x|\s/gi, '').toUpperCase()
  if (!/^[0-9A-F]{8,64}$/.test(id)) throw new BrineError('invalid', `'${keyid}' is not the id or fingerprint of a key`)
  return id
}
