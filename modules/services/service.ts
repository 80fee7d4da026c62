import type { Args } from '../../shared/data/params/params.ts'
import { compileGlob, hasGlob } from '../../shared/data/python/glob.ts'
import type { Context } from '../api/context.ts'
import { defineFunction } from '../api/function.ts'
import { masksToLift, services } from './backend.ts'
import { NO_BLOCK, RUNTIME, SERVICE, SIGNATURE, UNMASK } from './params.ts'
import type { ServiceReader } from './systemd/reader.ts'
import { isEnabled, isRunning, isTemplate } from './systemd/units.ts'
import type { Verb } from './systemd/writer.ts'

const unsupported = ['root']

function question(name: string, summary: string, ask: (read: ServiceReader, name: string) => Promise<boolean>) {
  return defineFunction({
    name: `service.${name}`,
    summary,
    effect: 'reads',
    params: SERVICE,
    unsupported,
    run: (args, context) => ask(context.use(services).read, args.name),
  })
}

async function exists(read: ServiceReader, name: string): Promise<boolean> {
  return read.init !== 'absent' && (await read.unit(name)).available
}

export const available = question('available', 'Tell whether a unit exists.', exists)
export const missing = question(
  'missing',
  'Tell whether a unit does not exist.',
  async (read, name) => !(await exists(read, name)),
)
export const enabled = question('enabled', 'Tell whether a unit starts at boot.', async (read, name) =>
  isEnabled(await read.unit(name)),
)
export const disabled = question(
  'disabled',
  'Tell whether a unit does not start at boot.',
  async (read, name) => !isEnabled(await read.unit(name)),
)

export const status = defineFunction({
  name: 'service.status',
  summary: 'Tell whether a unit runs. For a glob, give a dict with the answer for each match.',
  effect: 'reads',
  params: { ...SERVICE, ...SIGNATURE },
  examples: ['service.status nginx', "service.status 'postgresql*'"],
  async run({ name }, context) {
    const { read } = context.use(services)
    if (!hasGlob(name)) return isRunning(await read.unit(name))
    const matches = (await unitsThatAre(read, () => true)).filter(compileGlob(name))
    read.expect(() => matches)
    const answers = new Map<string, boolean>()
    for (const match of matches) answers.set(match, isRunning(await read.unit(match)))
    return answers
  },
})

export const masked = defineFunction({
  name: 'service.masked',
  summary: 'Tell whether a unit is masked.',
  effect: 'reads',
  params: { ...SERVICE, ...RUNTIME },
  unsupported,
  run: ({ name, runtime }, context) => context.use(services).read.isMasked(name, runtime),
})

export const show = defineFunction({
  name: 'service.show',
  summary: 'Give the properties of a unit, as text.',
  effect: 'reads',
  params: SERVICE,
  unsupported,
  run: ({ name }, context) => context.use(services).read.properties(name),
})

export const offline = defineFunction({
  name: 'service.offline',
  summary: 'Tell whether systemd is installed but not running, as in a chroot.',
  effect: 'reads',
  params: {},
  run: (_args, context) => context.use(services).read.init === 'offline',
})

function shortNames(ids: readonly string[]): string[] {
  return ids.map((id) => id.replace(/\.service$/, '')).sort()
}

async function unitsThatAre(read: ServiceReader, wanted: (enablement: string, id: string) => boolean) {
  return shortNames([...(await read.unitFiles())].filter(([id, state]) => wanted(state, id)).map(([id]) => id))
}

function listing(name: string, summary: string, list: (read: ServiceReader) => Promise<string[]>) {
  return defineFunction({
    name: `service.${name}`,
    summary,
    effect: 'reads',
    params: {},
    unsupported,
    run: (_args, context) => list(context.use(services).read),
  })
}

const inState = (wanted: string) => (read: ServiceReader) => unitsThatAre(read, (state) => state === wanted)

export const getAll = listing('get_all', 'List the units that exist.', (read) =>
  unitsThatAre(read, (_state, id) => !isTemplate(id)),
)
export const getEnabled = listing('get_enabled', 'List the enabled units.', inState('enabled'))
export const getDisabled = listing('get_disabled', 'List the disabled units.', inState('disabled'))
export const getStatic = listing('get_static', 'List the units that cannot be enabled.', inState('static'))
export const getRunning = listing('get_running', 'List the running units.', async (read) =>
  shortNames(await read.runningUnits()),
)

async function liftMasks(args: Args<typeof SERVICE & typeof UNMASK>, context: Context): Promise<void> {
  const { read, write } = context.use(services)
  for (const runtime of masksToLift(read, args)) await write.setMasked(args.name, false, runtime)
}

function control(verb: Verb, summary: string) {
  return defineFunction({
    name: `service.${verb.replace('-', '_')}`,
    summary,
    effect: 'writes',
    params: { ...SERVICE, ...NO_BLOCK, ...UNMASK },
    async run(args, context) {
      await liftMasks(args, context)
      await context.use(services).write.control(verb, args.name, args.no_block)
      return true
    },
  })
}

export const start = control('start', 'Start a unit.')
export const stop = control('stop', 'Stop a unit.')
export const restart = control('restart', 'Restart a unit.')
export const reload = control('reload', 'Have a unit read its configuration again.')
export const forceReload = control('force-reload', 'Reload a running unit if it can do that, and otherwise restart it.')

function enablement(verb: 'enable' | 'disable', summary: string) {
  return defineFunction({
    name: `service.${verb}`,
    summary,
    effect: 'writes',
    params: { ...SERVICE, ...NO_BLOCK, ...UNMASK },
    maxPositional: verb === 'disable' ? 2 : undefined,
    unsupported,
    async run(args, context) {
      await liftMasks(args, context)
      await context.use(services).write.setEnabled(args.name, verb === 'enable')
      return true
    },
  })
}

export const enable = enablement('enable', 'Make a unit start at boot.')
export const disable = enablement('disable', 'Keep a unit from starting at boot.')

function masking(verb: 'mask' | 'unmask', summary: string) {
  return defineFunction({
    name: `service.${verb}`,
    summary,
    effect: 'writes',
    params: { ...SERVICE, ...RUNTIME },
    unsupported,
    async run({ name, runtime }, context) {
      await context.use(services).write.setMasked(name, verb === 'mask', runtime)
      return true
    },
  })
}

export const mask = masking('mask', 'Make it impossible to start a unit.')
export const unmask = masking('unmask', 'Lift the mask of a unit.')

export const systemctlReload = defineFunction({
  name: 'service.systemctl_reload',
  summary: 'Have systemd read all unit files again.',
  effect: 'writes',
  params: {},
  async run(_args, context) {
    await context.use(services).write.reloadDefinitions()
    return true
  },
})
