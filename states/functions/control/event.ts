import { type Args, defaulted, keywords, optional, required } from '../../../shared/data/params/params.ts'
import { dict, flag, text } from '../../../shared/data/params/types.ts'
import { change, converged, type Plan } from '../../api/plan.ts'
import { defineRepeatingState, defineState } from '../../api/state.ts'

const PARAMS = {
  name: required(text, 'The tag.'),
  data: optional(dict, 'The data.'),
  show_changed: defaulted(flag, true, 'False reports only the tag.'),
  kwargs: keywords('The other arguments of the `event.send` function.'),
}

function fire({ name, data, show_changed, kwargs }: Args<typeof PARAMS>): Plan {
  return change({
    comment: 'Event would have been fired',
    changes: { tag: name, data: show_changed ? (data ?? null) : undefined },
    async apply({ context }) {
      await context.call('event.send', [name, data ?? null], kwargs)
      return { comment: 'Event fired' }
    },
  })
}

export const send = defineRepeatingState({
  name: 'event.send',
  summary: "Put an event on the master's bus, on every run.",
  params: PARAMS,
  plan: fire,
})

export const wait = defineState({
  name: 'event.wait',
  summary: "Put an event on the master's bus when a watched state changes.",
  params: PARAMS,
  plan: () => converged(''),
  react: fire,
})
