import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { compileRegex } from '../../../shared/data/python/regex.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { hostFiles } from '../../files/backend.ts'
import { formatPem, type PemEntry, pemEntries } from '../formats/pem.ts'
import { type Input, input } from '../inputs.ts'
import { eachFile, GLOB_PATH, inputsOf, save } from './io.ts'

const TEXT = required(input, 'The PEM. Its line breaks may be missing.')
const PEM_TYPE = optional(text, 'Takes the first entry of this type, such as `CERTIFICATE`. A regular expression.')

function entryIn(given: Input, type: string | undefined, context: Context): PemEntry {
  const entries = inputsOf(context).pem(given, 'text')
  const entry = type === undefined ? entries[0] : entries.find(({ label }) => compileRegex(type).fullmatch(label))
  if (entry === undefined) throw new BrineError('invalid', `the PEM has no entry of type ${type}`)
  return entry
}

export const getPemEntry = defineFunction({
  name: 'x509.get_pem_entry',
  summary: 'Give the first entry of some PEM, properly laid out.',
  params: { text: TEXT, pem_type: PEM_TYPE },
  effect: 'reads',
  run: (args, context) => formatPem(entryIn(args.text, args.pem_type, context)),
})

export const getPemEntries = defineFunction({
  name: 'x509.get_pem_entries',
  summary: 'Give the first PEM entry of each file that has one, by path.',
  params: { glob_path: GLOB_PATH },
  examples: ['brine-call mine.send x509.get_pem_entries glob_path=/etc/pki/ca.crt'],
  effect: 'reads',
  run: ({ glob_path }, context): Plain => eachFile(glob_path, context, (data) => pemEntries(data).map(formatPem)[0]),
})

export const writePem = defineFunction({
  name: 'x509.write_pem',
  summary: 'Write the first entry of some PEM to a file, properly laid out.',
  params: {
    text: TEXT,
    path: required(text, 'The file.'),
    overwrite: defaulted(
      flag,
      true,
      "If false, and `pem_type` is `CERTIFICATE`, keeps the file's key and DH parameters.",
    ),
    pem_type: PEM_TYPE,
  },
  effect: 'writes',
  async run({ text: given, path, overwrite, pem_type }, context) {
    const entry = entryIn(given, pem_type, context)
    const old = pem_type === 'CERTIFICATE' && !overwrite ? context.use(hostFiles).read.bytes(path) : undefined
    const kept = (ending: string) => (old ? pemEntries(old) : []).filter(({ label }) => label.endsWith(ending))
    const entries = [...kept('PRIVATE KEY'), entry, ...kept('DH PARAMETERS')]
    await save(path, Buffer.from(entries.map(formatPem).join('')), entry.label.endsWith('PRIVATE KEY'), context)
    return `PEM written to ${path}`
  },
})
