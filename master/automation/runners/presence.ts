// Salt has six names for the minions that are connected, and six for those that are not.

import { optional } from '../../../shared/data/params/params.ts'
import { names } from '../../../states/commands/params.ts'
import { defineRunner, type Runner } from '../runner.ts'

function listing(name: string, wanted: boolean): Runner {
  return defineRunner({
    name: `manage.${name}`,
    summary: `List the accepted minions that are ${wanted ? '' : 'not '}connected. None is asked.`,
    params: { subset: optional(names, 'Only among these ids.') },
    unsupported: ['show_ip'],
    async run({ subset }, { master }) {
      const { minions } = await master.ask('minions', { target: '*', targetType: 'glob' })
      const among = subset && new Set(subset)
      return minions.flatMap(({ id, connected }) => (connected === wanted && (among?.has(id) ?? true) ? id : []))
    },
  })
}

export const listState = listing('list_state', true)
export const present = listing('present', true)
export const alived = listing('alived', true)
export const allowed = listing('allowed', true)
export const joined = listing('joined', true)
export const reaped = listing('reaped', true)
export const listNotState = listing('list_not_state', false)
export const notPresent = listing('not_present', false)
export const notAlived = listing('not_alived', false)
export const notAllowed = listing('not_allowed', false)
export const notJoined = listing('not_joined', false)
export const notReaped = listing('not_reaped', false)
