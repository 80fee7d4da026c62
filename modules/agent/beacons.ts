import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { defaulted, required } from '../../shared/data/params/params.ts'
import { dict, flag, oneOrMore, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { dumpYaml } from '../../shared/data/yaml/dump.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'
import { beaconSettings } from './background-entries.ts'
import { beacons, notSavedReason } from './saved-beacons.ts'

const name = required(text, 'The beacon.')

async function requireBeacon(beacon: string, context: Context): Promise<void> {
  if (!(await context.use(beacons).read.inForce()).has(beacon))
    throw new BrineError('not_found', `Beacon ${beacon} is not configured.`)
}

export const list = defineFunction({
  name: 'beacons.list',
  summary: 'Show the beacons: from the configuration, from pillar, and those that were added.',
  params: { return_yaml: defaulted(flag, true, 'Give YAML text rather than a dict.') },
  effect: 'reads',
  async run({ return_yaml }, context) {
    const all = await context.use(beacons).read.inForce()
    return return_yaml ? dumpYaml(Dict.of({ beacons: all }), { flowStyle: false }) : all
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

export const save = defineFunction({
  name: 'beacons.save',
  summary: 'Has nothing to do: every change to a beacon is saved at once.',
  params: {},
  effect: 'reads',
  run: () => ({ result: true, comment: 'Beacons are saved.' }),
})
