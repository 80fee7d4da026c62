import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { refuseDryRun } from '../../shared/data/params/near-misses.ts'
import { defaulted, keywords, optional, required } from '../../shared/data/params/params.ts'
import { dict, either, flag, listOf, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'

const selection = either(flag, listOf(text))

async function sendEvent(tag: string, data: Dict, { environment: { fleet } }: Context): Promise<true> {
  if (fleet === undefined) throw new BrineError('unsupported', 'an event needs a master to be sent to')
  await fleet.sendEvent(tag, data)
  return true
}

function selected(all: Dict, wanted: true | string[]): Dict {
  return wanted === true ? all : new Dict([...all].filter(([key]) => wanted.some((name) => name === key)))
}

export const send = defineFunction({
  name: 'event.send',
  summary: "Put an event on the master's bus.",
  params: {
    tag: required(text, "Its tag. One that begins `salt/` is moved under this minion's own, `salt/minion/ID/`."),
    data: optional(dict, 'Its data.'),
    preload: optional(dict, 'Data that the rest is laid over.'),
    with_env: defaulted(selection, false, 'Add the environment variables, or the named ones, as `environ`.'),
    with_grains: defaulted(selection, false, 'Add the grains, or the named ones.'),
    with_pillar: defaulted(selection, false, 'Add the pillar, or the named keys.'),
    with_env_opts: defaulted(flag, false, 'Add `saltenv` and `pillarenv`.'),
    kwargs: keywords('More data.'),
  },
  examples: ["brine-call event.send myco/deploy/done '{version: 7}'"],
  effect: 'writes',
  async run(args, context) {
    refuseDryRun('event.send', args.kwargs)
    const data = new Dict(args.preload)
    if (args.with_env) data.set('environ', selected(Dict.of(process.env), args.with_env))
    if (args.with_grains) data.set('grains', selected(context.grains, args.with_grains))
    if (args.with_pillar) data.set('pillar', selected(await context.pillar(), args.with_pillar))
    if (args.with_env_opts) data.set('saltenv', context.saltenv).set('pillarenv', context.opts.get('pillarenv') ?? null)
    return sendEvent(args.tag, data.update(args.kwargs).update(args.data ?? []), context)
  },
})

export const fireMaster = defineFunction({
  name: 'event.fire_master',
  summary: 'The older form of `event.send`, with the data first.',
  params: { data: required(dict, 'Its data.'), tag: required(text, 'Its tag.') },
  effect: 'writes',
  run: ({ data, tag }, context) => sendEvent(tag, data, context),
})
