import { isUtf8 } from 'node:buffer'
import { createHmac, hash, timingSafeEqual } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { base64Lines } from '../../../shared/base/text/encodings.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { readAs, text } from '../../../shared/data/params/types.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { hashName, textOrBytes } from '../../api/argument-types.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'
import { hostFiles } from '../../files/backend.ts'

type Data = string | Uint8Array

const INPUT = { instr: required(textOrBytes, 'The input.') }
const CHECKSUM = defaulted(hashName, 'md5', 'The hash.')
const SIGNED = { string: required(textOrBytes, 'The message.'), shared_secret: required(textOrBytes, 'The key.') }

function conversion(name: string, summary: string, convert: (input: Data) => Value): ExecutionFunction<typeof INPUT> {
  return { name: `hashutil.${name}`, summary, effect: 'pure', params: INPUT, run: ({ instr }) => convert(instr) }
}

const hex = (algorithm: string) => (input: Data) => hash(algorithm, input)
const toBase64 = (input: Data): string => Buffer.from(input).toString('base64')
function fromBase64(input: Data): Data {
  const encoded = Buffer.from(input).toString().replace(/\s/g, '')
  if (encoded.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(encoded))
    throw new BrineError('invalid', 'the input is not valid base64')
  const bytes = Buffer.from(encoded, 'base64')
  return isUtf8(bytes) ? bytes.toString() : bytes
}

function same(actual: string, expected: string): boolean {
  const [a, b] = [Buffer.from(actual), Buffer.from(expected)]
  return a.length === b.length && timingSafeEqual(a, b)
}

export const md5 = conversion('md5_digest', 'Gives an MD5 hash, in hex.', hex('md5'))
export const sha256 = conversion('sha256_digest', 'Gives a SHA-256 hash, in hex.', hex('sha256'))
export const sha512 = conversion('sha512_digest', 'Gives a SHA-512 hash, in hex.', hex('sha512'))
export const encode = conversion('base64_b64encode', 'Encodes as base64, on one line.', toBase64)
export const encodeLines = conversion(
  'base64_encodestring',
  'Encodes as base64, in lines of 76 characters.',
  base64Lines,
)
export const decode = conversion(
  'base64_b64decode',
  'Decodes base64: to text if it is UTF-8, or else to bytes.',
  fromBase64,
)
export const decodeLines = conversion('base64_decodestring', 'The same as `hashutil.base64_b64decode`.', fromBase64)

export const digest = defineFunction({
  name: 'hashutil.digest',
  summary: 'Gives a hash, in hex.',
  effect: 'pure',
  params: { ...INPUT, checksum: CHECKSUM },
  run: ({ instr, checksum }) => hex(checksum)(instr),
})

export const digestFile = defineFunction({
  name: 'hashutil.digest_file',
  summary: 'Gives the hash of a file, in hex.',
  effect: 'reads',
  params: { infile: required(text, 'The file.'), checksum: CHECKSUM },
  run({ infile, checksum }, context) {
    const { read } = context.use(hostFiles)
    if (!read.isFile(infile)) throw new BrineError('not_found', `File path '${infile}' not found.`)
    return read.hash(infile, checksum)
  },
})

export const encodeFile = defineFunction({
  name: 'hashutil.base64_encodefile',
  summary: 'Gives a file as base64, in lines of 76 characters.',
  effect: 'reads',
  params: { fname: required(text, 'The file.') },
  run: async ({ fname }) => base64Lines(await readFile(fname)),
})

export const decodeFile = defineFunction({
  name: 'hashutil.base64_decodefile',
  summary: 'Decodes base64 into a file.',
  effect: 'writes',
  params: { ...INPUT, outfile: required(text, 'The file.') },
  async run({ instr, outfile }, context) {
    await context.use(hostFiles).write.replace(outfile, fromBase64(instr))
    return true
  },
})

export const hmacCompute = defineFunction({
  name: 'hashutil.hmac_compute',
  summary: 'Gives an HMAC-SHA256, in hex.',
  effect: 'pure',
  params: SIGNED,
  run: ({ string, shared_secret }) => createHmac('sha256', shared_secret).update(string).digest('hex'),
})

export const hmacSignature = defineFunction({
  name: 'hashutil.hmac_signature',
  summary: 'Checks an HMAC-SHA256.',
  effect: 'pure',
  params: { ...SIGNED, challenge_hmac: required(text, 'The signature, in base64.') },
  run: (args) =>
    same(createHmac('sha256', args.shared_secret).update(args.string).digest('base64'), args.challenge_hmac),
})

export const githubSignature = defineFunction({
  name: 'hashutil.github_signature',
  summary: "Checks the signature of one of GitHub's webhooks.",
  effect: 'pure',
  params: { ...SIGNED, challenge_hmac: required(text, "The hash's name, `=`, and the signature in hex.") },
  run({ string, shared_secret, challenge_hmac }) {
    const [name = '', signature = ''] = challenge_hmac.split('=')
    const hmac = createHmac(readAs(hashName, name, 'the hash of the signature'), shared_secret)
    return same(hmac.update(string).digest('hex'), signature)
  },
})
