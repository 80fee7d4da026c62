import { getHashes, hash, randomBytes, randomInt } from 'node:crypto'
import { BrineError } from '../../../base/errors/brine-error.ts'
import { expectInt, expectText, optionalText } from '../../../data/python/expect.ts'
import { listOf } from '../../../data/python/iterate.ts'
import { sample } from '../../../data/python/random.ts'
import { checkItemCount } from '../../../data/python/size-limits.ts'
import { str } from '../../../data/values/repr.ts'
import type { Value } from '../../../data/values/value.ts'
import { type CallContext, native } from '../../jinja/values/native.ts'

/** The widest range that `randomInt` takes. */
const MAX_RANGE = 2 ** 48 - 1

/** With a seed, the choice is always the same. */
function choose(items: readonly Value[], size: number, seed: Value, context: CallContext): Value[] {
  if (seed === null) context.noteImpure('randomness')
  return sample(items, size, seed === null ? undefined : str(seed))
}

const randomHash = native(['size', 'hash_type?'], (size, type, context) => {
  context.noteImpure('randomness')
  const algorithm = optionalText(type, 'the type of hash') || 'md5'
  if (!getHashes().includes(algorithm)) throw new BrineError('invalid', 'there is no such type of hash')
  const number = randomInt(Math.min(Math.max(expectInt(size), 0) + 1, MAX_RANGE))
  return hash(algorithm, String(number))
})

export const RANDOM_FILTERS = {
  random_hash: randomHash,
  rand_str: randomHash,
  random_str: native(['size'], (size, context) => {
    context.noteImpure('randomness')
    const length = checkItemCount(Math.max(expectInt(size), 0))
    return randomBytes(length).toString('base64').slice(0, length)
  }),
  random_sample: native(['value', 'size', 'seed?'], (values, size, seed = null, context) =>
    choose(listOf(values), expectInt(size), seed, context),
  ),
  random_shuffle: native(['value', 'seed?'], (values, seed = null, context) => {
    const items = listOf(values)
    return choose(items, items.length, seed, context)
  }),
  gen_mac: native(['prefix'], (prefix, context) => {
    context.noteImpure('randomness')
    return expectText(prefix, 'the prefix') + randomBytes(3).toString('hex').toUpperCase().replace(/../g, ':$&')
  }),
}
