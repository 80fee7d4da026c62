import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, required } from '../../shared/data/params/params.ts'
import { dict, flag, oneOrMore, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'
import { backgroundEntries, beaconSettings, wholeBeacons } from './background-entries.ts'
import { BUILT_IN_BEACONS, beacons, notSavedReason } from './saved-beacons.ts'

const name = required(text, 'The beacon.')
const return_yaml = defaulted(flag, true, 'Give YAML text rather than data.')

async function requireBeacon(beacon: string, context: Context): Promise<void> {
  if (!(await context.use(beacons).read.inForce()).has(beacon))
    throw new BrineError('not_found', `Beacon ${beacon} is not configured.`)
}

export const list = defineFunction({
  name: 'beacons.list',
  summary: 'Show the beacons: from the configuration, from pillar, and those that were added.',
  params: {
    return_yaml,
    include_pillar: defaulted(flag, true, 'Show those from pillar.'),
    include_opts: defaulted(flag, true, 'Show those from the configuration, and those that were added.'),
  },
  effect: 'reads',
  async run({ return_yaml: asYaml, include_pillar, include_opts }, context) {
    const pillar = include_pillar ? await context.pillar() : new Dict()
    const all = include_opts
      ? wholeBeacons(context.opts, pillar, context.agent.dataDirectory)
      : backgroundEntries('beacons', new Dict(), pillar)
    return asYaml ? dumpYaml(Dict.of({ beacons: all }), { flowStyle: false }) : all
  },
})

export const listAvailable = defineFunction({
  name: 'beacons.list_available',
  summary: "List the kinds of beacon that are built in. Those of Salt's Python are not listed.",
  params: { return_yaml },
  effect: 'pure',
  run({ return_yaml: asYaml }) {
    const kinds = [...BUILT_IN_BEACONS]
    return asYaml ? dumpYaml(Dict.of({ beacons: kinds }), { flowStyle: false }) : kinds
  },
})

function putting(verb: 'add' | 'modify', done: string, summary: string) {
  return defineFunction({
    name: `beacons.${verb}`,
    summary,
    params: { name, beacon_data: required(oneOrMore(dict), 'Its settings, as in the `beacons` option.') },
    effect: 'writes',
    async run(args, context) {
      const { read, write } = context.use(beacons)
      if (verb === 'modify') await requireBeacon(args.name, context)
      else if ((await read.inForce()).has(args.name))
        throw new BrineError('invalid', `Beacon ${args.name} is already configured.`)
      const settings = beaconSettings(args.beacon_data)
      await read.requireKind(args.name, settings)
      await write.put(args.name, settings)
      return { result: true, comment: `${done} beacon: ${args.name}.` }
    },
  })
}

export const add = putting('add', 'Added', 'Add a beacon. It is saved, and outlasts a restart.')
export const modify = putting('modify', 'Modified', "Replace a beacon's settings.")

export const remove = defineFunction({
  name: 'beacons.delete',
  summary: 'Remove a beacon that was added. One from the configuration or pillar can only be turned off.',
  params: { name },
  effect: 'writes',
  async run(args, context) {
    const { read, write } = context.use(beacons)
    await requireBeacon(args.name, context)
    if (!read.isSaved(args.name)) throw new BrineError('invalid', notSavedReason(args.name))
    await write.remove(args.name)
    return { result: true, comment: `Deleted beacon: ${args.name}.` }
  },
})

function switching(verb: 'enable' | 'disable') {
  const on = verb === 'enable'
  return defineFunction({
    name: `beacons.${verb}_beacon`,
    summary: `Turn one beacon ${on ? 'on' : 'off'}.`,
    params: { name },
    effect: 'writes',
    async run(args, context) {
      await requireBeacon(args.name, context)
      await context.use(beacons).write.setEnabled(args.name, on)
      return { result: true, comment: `${on ? 'Enabled' : 'Disabled'} beacon ${args.name} on minion.` }
    },
  })
}

export const enableBeacon = switching('enable')
export const disableBeacon = switching('disable')

function switchingAll(verb: 'enable' | 'disable') {
  const on = verb === 'enable'
  return defineFunction({
    name: `beacons.${verb}`,
    summary: on ? 'Let the beacons run again, but for those that are turned off themselves.' : 'Stop all beacons.',
    params: {},
    effect: 'writes',
    async run(_args, context) {
      await context.use(beacons).write.setEnabled('enabled', on)
      return { result: true, comment: `${on ? 'Enabled' : 'Disabled'} beacons on minion.` }
    },
  })
}

export const enable = switchingAll('enable')
export const disable = switchingAll('disable')

export const reset = defineFunction({
  name: 'beacons.reset',
  summary: 'Undo every change that was made at run time, which leaves the beacons of the configuration and pillar.',
  params: {},
  effect: 'writes',
  async run(_args, context) {
    await context.use(beacons).write.clear()
    return { result: true, comment: 'Beacon configuration reset.' }
  },
})

export const save = defineFunction({
  name: 'beacons.save',
  summary: 'Has nothing to do: every change to a beacon is saved at once.',
  params: {},
  effect: 'reads',
  run: () => ({ result: true, comment: 'Beacons are saved.' }),
})
