import { hostFiles } from '../../../../modules/files/backend.ts'
import { fileSources } from '../../../../modules/files/sources/backend.ts'
import { isWeb, labelOf, localPathOf } from '../../../../modules/files/sources/location.ts'
import { SOURCE_PARAMS } from '../../../../modules/files/sources/params.ts'
import { defaulted, required } from '../../../../shared/data/params/params.ts'
import { text } from '../../../../shared/data/params/types.ts'
import { change, converged, planWrite, refused, whenReachable } from '../../../api/plan.ts'
import { defineState } from '../../../api/state.ts'

const name = required(text, 'The URL or path of the file.')
const saltenv = defaulted(text, 'base', 'The environment of a `salt://` URL.')
const { keep_source: _, ...VERIFYING_PARAMS } = SOURCE_PARAMS

export const cached = defineState({
  name: 'file.cached',
  summary: "Keep a copy of a file in the minion's cache, where `cp.is_cached` finds it.",
  params: { name, ...VERIFYING_PARAMS, saltenv },
  plan: (args, probe) =>
    whenReachable(async () => {
      const read = probe.read(hostFiles)
      const sources = probe.read(fileSources)
      const source = await sources.open([{ url: await read.expandHome(args.name) }], args)
      if (source.inTree && args.source_hash && !args.skip_verify) {
        const { algorithm, digest } = await sources.checksumOf(args.source_hash, source.url, args)
        const actual = algorithm === 'sha256' ? (await source.checksum()).digest : undefined
        if (digest !== (actual ?? (await read.hash(await source.path(), algorithm))))
          return refused(`The ${algorithm} hash of ${source.label} does not match the specified hash (${digest})`)
      }
      if (source.cachedCopy === undefined) return converged(`File ${await source.path()} is present on the minion`)

      const copy = await source.cachedCopy()
      const isHashKnown = source.inTree !== undefined || (Boolean(args.source_hash) && !args.skip_verify)
      const expected = isHashKnown ? await source.checksum() : undefined
      const old = copy === undefined ? null : await read.hash(copy, expected?.algorithm)
      if (old !== null && (expected ? old === expected.digest : !(await source.hasChanged?.())))
        return converged(`File is already cached to ${copy} with hash ${old}`)
      return change({
        comment: `File will be cached: ${source.label}`,
        changes: { hash: { old, new: expected?.digest } },
        async apply() {
          const path = await source.path()
          const { digest } = await source.checksum()
          return { comment: `File is cached to ${path}`, changes: old === digest ? {} : { hash: { old, new: digest } } }
        },
      })
    }),
})

export const notCached = defineState({
  name: 'file.not_cached',
  summary: "Remove the copy of a file from the minion's cache.",
  params: { name, saltenv },
  async plan(args, probe) {
    if (!isWeb(args.name) && !args.name.startsWith('salt://')) {
      const path = localPathOf(await probe.read(hostFiles).expandHome(args.name))
      return converged(`File ${path} is a local path, no action taken`)
    }
    const copies = await probe.read(fileSources).cachedCopies(args.name, args.saltenv)
    if (copies.length === 0) return converged(`${labelOf(args.name)} is not cached`)
    const report = { comment: `${copies[0]} is set for removal`, done: `${copies[0]} was deleted` }
    return planWrite({ ...report, changes: { deleted: true } }, async (host) => {
      for (const copy of copies) await host.write(hostFiles).remove(copy)
    })
  },
})
