import type { FleetView } from '../../../modules/api/agent.ts'
import { decodeDict } from '../../../shared/data/values/codec.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { MasterClient } from './client.ts'

/** The fleet as a pillar render sees it. */
export function fleetViewOf(master: MasterClient): FleetView {
  return {
    minions: async (target) => (await master.ask('minions', { ...target, forPillar: true })).minions,
    async grains(ids) {
      const all = new Dict()
      if (ids.length === 0) return all
      for await (const page of master.stream('grains', { target: ids.join(), targetType: 'list' }))
        for (const { id, grains } of page) all.set(id, decodeDict(grains))
      return all
    },
  }
}
