import { optional } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { hostFiles } from '../../files/backend.ts'
import { runTool } from '../../process/run-tool.ts'
import { readText } from '../configured-file.ts'
import { kernelParameters, SYSCTL_PARAMS } from './backend.ts'

export const get = defineFunction({
  name: 'sysctl.get',
  summary: 'Give the value of a kernel parameter, or an empty text.',
  effect: 'reads',
  params: { name: SYSCTL_PARAMS.name },
  examples: ['sysctl.get net.ipv4.ip_forward'],
  run: ({ name }, context) => context.use(kernelParameters).read.get(name) ?? '',
})

export const show = defineFunction({
  name: 'sysctl.show',
  summary: 'Give all kernel parameters.',
  effect: 'reads',
  params: { config_file: optional(text, 'Gives those that this file sets instead.') },
  async run({ config_file }, context) {
    const listing = config_file
      ? await readText(context.use(hostFiles).read, config_file)
      : (await runTool(['sysctl', '-a'])).stdout
    return new Map(
      Array.from(listing.matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=(.*)$/gm), ([, name = '', value = '']) => [
        name,
        value.trim(),
      ]),
    )
  },
})

export const defaultConfig = defineFunction({
  name: 'sysctl.default_config',
  summary: 'Give the file that `sysctl.persist` writes to by default.',
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(kernelParameters).read.defaultConfig(),
})

export const assign = defineFunction({
  name: 'sysctl.assign',
  summary: 'Set a kernel parameter until the next boot.',
  effect: 'writes',
  params: { name: SYSCTL_PARAMS.name, value: SYSCTL_PARAMS.value },
  async run({ name, value }, context) {
    await context.use(kernelParameters).write.assign(name, value)
    return new Map([[name, value]])
  },
})

export const persist = defineFunction({
  name: 'sysctl.persist',
  summary: 'Set a kernel parameter, now and at every boot. Gives `Updated` or `Already set`.',
  effect: 'writes',
  params: SYSCTL_PARAMS,
  async run({ name, value, config }, context) {
    const { read, write } = context.use(kernelParameters)
    if (await read.isPersisted(name, value, config)) return 'Already set'
    await write.persist(name, value, config)
    return 'Updated'
  },
})
