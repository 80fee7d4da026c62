import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { MINION_OPTIONS } from '../../shared/config/minion-options.ts'
import { readOptions } from '../../shared/config/read-options.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { fingerprint } from '../../shared/system/crypto/keys.ts'
import { keyPaths, loadOrMakeKey, readPin } from '../../shared/system/crypto/minion-keys.ts'
import { defineFunction } from '../api/function.ts'

const pathsIn = (opts: Dict): ReturnType<typeof keyPaths> => keyPaths(readOptions(MINION_OPTIONS, opts).pki_dir)

export const finger = defineFunction({
  name: 'key.finger',
  summary: "The fingerprint of this minion's key, to compare with `brine-key -f`. Makes the key if there is none.",
  params: {},
  examples: ['brine-call --local key.finger'],
  effect: 'writes',
  run: async (_args, { opts }) => fingerprint((await loadOrMakeKey(pathsIn(opts).key)).publicKey),
})

export const fingerMaster = defineFunction({
  name: 'key.finger_master',
  summary: 'The fingerprint of the master key that this minion has pinned.',
  params: {},
  examples: ['brine-call --local key.finger_master'],
  effect: 'reads',
  run(_args, { opts }) {
    const pinned = readPin(pathsIn(opts).pin)
    if (pinned === undefined) throw new BrineError('not_found', 'this minion has not met a master yet')
    return fingerprint(pinned.key)
  },
})
