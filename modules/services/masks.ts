import type { Args } from '../../shared/data/params/params.ts'
import type { UNMASK } from './params.ts'
import type { ServiceReader } from './systemd/reader.ts'

/** The `runtime` flag of each mask that is in place and that the arguments ask to lift. */
export function masksToLift(read: ServiceReader, args: Args<typeof UNMASK> & { name: string }): boolean[] {
  return [false, true].filter(
    (runtime) => (runtime ? args.unmask_runtime : args.unmask) && read.isMasked(args.name, runtime),
  )
}
