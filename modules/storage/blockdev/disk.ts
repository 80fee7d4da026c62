import { optional, required } from '../../../shared/data/params/params.ts'
import { oneOrMore, text } from '../../../shared/data/params/types.ts'
import { absolutePath } from '../../api/argument-types.ts'
import { defineFunction } from '../../api/function.ts'
import { blockDevices, FORMATTING, TUNING } from './backend.ts'

const device = required(absolutePath, 'The device.')

export const dump = defineFunction({
  name: 'disk.dump',
  summary: "Give a block device's settings, by the options of `blockdev` that read them.",
  effect: 'reads',
  params: { device, args: optional(oneOrMore(text), 'Only these, such as `getra`.') },
  async run({ device, args }, context) {
    const all = await context.use(blockDevices).read.settings(device)
    return new Map([...all].filter(([query]) => args?.includes(query) ?? true))
  },
})

export const tune = defineFunction({
  name: 'disk.tune',
  summary: "Change a block device's settings, and give them all.",
  effect: 'writes',
  params: { device, ...TUNING },
  maxPositional: 1,
  async run(args, context) {
    const { read, write } = context.use(blockDevices)
    await write.tune(args.device, args)
    return read.settings(args.device)
  },
})

export const format = defineFunction({
  name: 'disk.format',
  summary: 'Make a file system on a device.',
  effect: 'writes',
  params: { device, ...FORMATTING },
  run: (args, context) =>
    context
      .use(blockDevices)
      .write.format(args.device, args)
      .then(() => true),
})

export const wipe = defineFunction({
  name: 'disk.wipe',
  summary: 'Erase the signatures of file systems and partition tables from a device.',
  effect: 'writes',
  params: { device },
  run: (args, context) =>
    context
      .use(blockDevices)
      .write.wipe(args.device)
      .then(() => true),
})
