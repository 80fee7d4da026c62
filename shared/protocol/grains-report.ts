// What a minion reports of itself: its grains, and with them the environments that it is configured with. They are stored
// as one, so that every master of a cluster has both, and the master takes them apart before anything sees the grains.
import { decodeDict, encodeValue } from '../data/values/codec.ts'
import { Dict } from '../data/values/dict.ts'

const ENVIRONMENTS = '__environments__'

export interface OwnEnvironments {
  readonly saltenv?: string
  readonly pillarenv?: string
}

/** Both are encoded. The report of a minion that sets neither option is just its grains. */
export function grainsReport(grains: Uint8Array, { saltenv, pillarenv }: OwnEnvironments): Uint8Array {
  if (saltenv === undefined && pillarenv === undefined) return grains
  return encodeValue(decodeDict(grains).set(ENVIRONMENTS, Dict.of({ saltenv, pillarenv })))
}

export function readGrainsReport(report: Uint8Array): { grains: Dict; environments: OwnEnvironments } {
  const grains = decodeDict(report)
  const given = grains.take(ENVIRONMENTS)
  const [saltenv, pillarenv] = ['saltenv', 'pillarenv'].map((name) => {
    const value = given instanceof Dict ? given.get(name) : undefined
    return typeof value === 'string' && value !== '' ? value : undefined
  })
  return { grains, environments: { saltenv, pillarenv } }
}
