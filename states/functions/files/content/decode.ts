import { hash } from 'node:crypto'
import { hashName } from '../../../../modules/api/argument-types.ts'
import { hostFiles } from '../../../../modules/files/backend.ts'
import { BrineError } from '../../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../../shared/data/params/params.ts'
import { oneOf, readAs, text } from '../../../../shared/data/params/types.ts'
import { traverse } from '../../../../shared/data/traverse.ts'
import { blocked, converged, planWrite, refused } from '../../../api/plan.ts'
import { definePathState, requireParent } from '../common/path-state.ts'

export const decode = definePathState({
  name: 'file.decode',
  summary: 'Keep a file whose contents are given in base64.',
  params: {
    name: required(text, 'The path of the file.'),
    encoded_data: optional(text, 'The encoded contents.'),
    contents_pillar: optional(text, 'The pillar key that holds them.'),
    encoding_type: defaulted(oneOf('base64'), 'base64', 'How they are encoded.'),
    checksum: defaulted(hashName, 'md5', 'The hash that `changes` reports.'),
  },
  async plan(path, { encoded_data, contents_pillar, checksum }, probe) {
    if (!encoded_data === !contents_pillar) return refused("Specify one of 'encoded_data' and 'contents_pillar'")
    const encoded = contents_pillar ? traverse(probe.pillar, contents_pillar, ':') : encoded_data
    if (encoded === undefined) return refused(`Pillar ${contents_pillar} does not exist`)
    const contents = fromBase64(readAs(text, encoded, 'the encoded data'))
    const read = probe.read(hostFiles)
    if (read.isDirectory(path)) return blocked(`Specified target ${path} is a directory`)
    requireParent(probe, path, false, 'Parent directory not present')
    const changes = { old: read.stat(path) ? await read.hash(path, checksum) : null, new: hash(checksum, contents) }
    if (changes.old === changes.new) return converged('File is in the correct state.')
    return planWrite({ comment: 'File is set to be updated.', done: 'File was updated.', changes }, (host) =>
      host.write(hostFiles).replace(path, contents),
    )
  },
})

/** Node would skip what is not base64, and so write a damaged file. */
function fromBase64(encoded: string): Buffer {
  const digits = encoded.replace(/\s/g, '')
  if (digits.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(digits))
    throw new BrineError('invalid', 'The encoded data is not base64, or is cut short')
  return Buffer.from(digits, 'base64')
}
