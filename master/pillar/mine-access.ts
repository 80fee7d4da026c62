import type { FleetAccess } from '../../modules/api/fleet.ts'
import { BrineError } from '../../shared/errors/brine-error.ts'
import type { MasterClient } from '../operator/client.ts'

/** The fleet as a pillar render has it: the mine, as far as the minion whose pillar it is may read it. */
export function mineFor(reader: string, master: () => MasterClient): FleetAccess {
  const refuse = (act: string) => () => Promise.reject(new BrineError('unsupported', `a pillar file cannot ${act}`))
  return {
    readMine: (query) => master().ask('readMine', { ...query, reader }),
    writeMine: refuse('write to the mine'),
    sendEvent: refuse('send an event'),
  }
}
