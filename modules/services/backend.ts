import type { Args } from '../../shared/data/params/params.ts'
import { defineBackend } from '../api/backend.ts'
import { hostFiles } from '../files/backend.ts'
import type { UNMASK } from './params.ts'
import { ServiceReader } from './systemd/reader.ts'
import { ServiceWriter } from './systemd/writer.ts'

export const services = defineBackend((context) => {
  const read = new ServiceReader(context.use(hostFiles).read)
  return { read, write: new ServiceWriter(read, () => context.forgetFacts()), forget: () => read.forget() }
})

/** The `runtime` flag of each mask that is in place and that the arguments ask to lift. */
export function masksToLift(read: ServiceReader, args: Args<typeof UNMASK> & { name: string }): boolean[] {
  return [false, true].filter(
    (runtime) => (runtime ? args.unmask_runtime : args.unmask) && read.isMasked(args.name, runtime),
  )
}
