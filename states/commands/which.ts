import { isAbsolute, relative } from 'node:path'
import { defineFunction } from '../../modules/api/function.ts'
import { hostFiles } from '../../modules/files/backend.ts'
import { isExpected, messageOf } from '../../shared/base/errors/brine-error.ts'
import { optional, required } from '../../shared/data/params/params.ts'
import { refine, text } from '../../shared/data/params/types.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import type { Plain } from '../../shared/data/values/convert.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { hasSlot } from '../api/slots.ts'
import type { Probe } from '../api/state.ts'
import { type Chunk, functionOf } from '../compile/lower.ts'
import { type ManagedPath, ownPaths, pathArguments } from '../functions/files/clean/managed-paths.ts'
import { field } from '../functions/lowstate.ts'
import { probeFor } from '../run/call-state.ts'
import { names, SESSION_PARAMS } from './params.ts'
import { compileOrRefuse, orMessages, Tree } from './tree.ts'

/** What a state has to do with a path. */
interface Claim {
  readonly how: string
  /** Set if it only manages this folder, which holds the path. */
  readonly above?: string
}

/** The real places that a path names: itself, and where it leads if it is a link. */
type Places = readonly string[]

export const which = defineFunction({
  name: 'state.which',
  maxPositional: 2,
  summary: 'The states that manage a path, in the order in which they are declared to run. None of them is run.',
  params: {
    path: required(
      refine(text, 'an absolute path', (path) => (isAbsolute(path) ? path : undefined)),
      'A file or folder on this host. It need not exist.',
    ),
    mods: optional(names, 'SLS names or globs. Left out, what the top file assigns.'),
    ...SESSION_PARAMS,
  },
  examples: ['brine web1 state.which /etc/nginx/nginx.conf'],
  // A template that it renders may run any command.
  effect: 'writes',
  run: (args, parent) =>
    orMessages(parent, async () => {
      const tree = await Tree.open(args, parent)
      const { chunks } = compileOrRefuse(await tree.render(args.mods))
      const { context, scope } = tree.session
      const setting = { context, scope, lowstate: chunks.map(({ low }) => low), warn: () => {} }
      const places = [false, true].map((follows) => context.use(hostFiles).read.wayTo(args.path, follows).at(-1) ?? '/')
      const found: [Chunk, Claim][] = []
      for (const chunk of chunks) {
        const claim = await claimOf(chunk, places, probeFor(chunk.low, setting)).catch((error: unknown) => {
          if (!isExpected(error)) throw error
          return { how: `cannot be told: ${messageOf(error)}` }
        })
        if (claim !== undefined) found.push([chunk, claim])
      }
      // The nearest folder is worth telling of only if nothing manages the path itself.
      const nearness = ({ above }: Claim): number => above?.length ?? Number.POSITIVE_INFINITY
      const nearest = found.reduce((most, [, claim]) => Math.max(most, nearness(claim)), 0)
      return found.filter(([, claim]) => nearness(claim) === nearest).map(describe)
    }),
})

async function claimOf(chunk: Chunk, places: Places, probe: Probe): Promise<Claim | undefined> {
  const fun = functionOf(chunk)
  if (fun === 'file.exists') return undefined
  const low = chunk.low.copy()
  for (const key of fun === 'file.absent' ? ['name'] : pathArguments(low).filter((each) => !each.startsWith('source')))
    if (hasSlot(low.get(key) ?? null)) low.set(key, await probe.filledArgument(chunk.low, key))
  const read = probe.read(hostFiles)
  const paths = fun === 'file.absent' ? [{ path: field(low, 'name'), followsLink: false }] : await ownPaths(low, probe)
  let nearest: Claim | undefined
  for (const managed of paths) {
    const folder = read.wayTo(await read.expandHome(managed.path), managed.followsLink).at(-1) ?? '/'
    const within = places.map((place) => relative(folder, place)).filter((each) => !/^\.\.(\/|$)/.test(each))
    if (within.length === 0) continue
    if (fun === 'file.absent') return { how: 'removes it' }
    if (within.includes('')) return { how: 'manages it' }
    const how = await howWithin(low, managed, within)
    if (how !== undefined) return { how }
    nearest = { how: `manages only the folder ${folder}`, above: folder }
  }
  return nearest
}

/** What a state does to a path inside the folder that it manages. `within` is relative to that folder. */
async function howWithin(low: Dict, managed: ManagedPath, within: Places): Promise<string | undefined> {
  const entries = (await managed.entries?.()) ?? []
  const isEntry = (path: string): boolean => entries.some((entry) => `${relative('.', entry)}/`.startsWith(`${path}/`))
  if (within.some(isEntry)) return `puts it in ${managed.path}`
  const effects = [
    ...(isTruthy(low.get('recurse')) ? ['sets owners or modes throughout it'] : []),
    ...(isTruthy(low.get('clean')) ? ['removes from it what no state manages or excludes'] : []),
  ]
  return effects.length === 0 ? undefined : `manages ${managed.path}, and ${effects.join(', and ')}`
}

function describe([chunk, { how }]: [Chunk, Claim]): Plain {
  const place = chunk.locate()
  const { id, sls, low } = chunk
  return {
    id,
    function: functionOf(chunk),
    how,
    sls,
    saltenv: low.get('__env__'),
    at: place && `${place.file}:${place.line}`,
  }
}
