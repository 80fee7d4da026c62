import { masksToLift, services } from '../../../modules/services/backend.ts'
import { NO_BLOCK, RUNTIME, SERVICE, SIGNATURE, UNMASK } from '../../../modules/services/params.ts'
import { isRunning, isStopped } from '../../../modules/services/systemd/units.ts'
import type { Verb } from '../../../modules/services/systemd/writer.ts'
import { defaulted, optional } from '../../../shared/data/params/params.ts'
import { flag, number } from '../../../shared/data/params/types.ts'
import { blocked, change, converged, refused } from '../../api/plan.ts'
import { defineState, type Host } from '../../api/state.ts'
import {
  type ControlArgs,
  controlStep,
  enablementSteps,
  planSteps,
  type Step,
  unitOf,
  unmaskStep,
} from './plan-service.ts'

const ACTIVITY = {
  ...SERVICE,
  enable: optional(flag, 'Whether it starts at boot. Left out, that is left alone.'),
  ...SIGNATURE,
  init_delay: optional(number, 'Seconds to wait after acting, before the outcome is checked.'),
  ...NO_BLOCK,
  timeout: optional(number, 'Has no effect: the unit sets its own time limits.'),
  enabled: optional(flag, 'A common slip for `enable`, and refused.'),
}

const unsupported = ['beacon', 'beacon_data', 'root']
const OFFLINE = converged('Running in OFFLINE mode. Nothing to do')
const MISSPELLED = refused("There is no option 'enabled'. Did you mean 'enable'?")
const notAvailable = (name: string) => `The named service ${name} is not available`

function noticeEdits({ name }: { name: string }, host: Host): Promise<void> {
  return host.write(services).noticeEdits(name)
}

export const running = defineState({
  name: 'service.running',
  summary: 'Keep a service running. It is restarted or reloaded when a watched state changes.',
  params: {
    ...ACTIVITY,
    ...UNMASK,
    reload: defaulted(flag, false, 'On `watch`, reload instead of restarting.'),
    force: defaulted(flag, false, 'With `reload`, restart a service that cannot reload.'),
    full_restart: defaulted(flag, false, 'Has no effect: with systemd every restart is a full one.'),
  },
  unsupported,
  examples: ['nginx: {service.running: [{enable: true}, {reload: true}, {watch: [{file: /etc/nginx/nginx.conf}]}]}'],
  prepare: noticeEdits,

  async plan(args, probe) {
    const { name } = args
    const read = probe.read(services)
    if (args.enabled !== undefined) return MISSPELLED
    if (read.init === 'offline') return OFFLINE
    const unit = await unitOf(name, probe)
    if (!unit.available) return blocked(notAvailable(name))
    const lifted = masksToLift(read, args)
    const staysMasked = [false, true].some((runtime) => read.isMasked(name, runtime) && !lifted.includes(runtime))
    if (staysMasked && !isRunning(unit)) return blocked(`The service ${name} is masked`)
    const steps = [
      ...lifted.map((runtime) => unmaskStep(name, runtime)),
      ...(isRunning(unit)
        ? []
        : [controlStep('start', args, `Service ${name} is set to start`, `Started service ${name}`)]),
      ...enablementSteps(name, unit, args.enable),
    ]
    if (steps.length === 0) return converged(`The service ${name} is already running`)
    // A state that changes anything does not react, so merely enabling the service would swallow its restart.
    if (isRunning(unit) && probe.triggeredBy !== undefined) steps.push(reaction(args))
    return planSteps(name, steps, true)
  },

  async react(args, probe) {
    if (probe.read(services).init === 'offline') return OFFLINE
    // With `listen`, it may have stopped since this state had its turn.
    const start = controlStep('start', args, 'Service is set to be started', 'Service started')
    return planSteps(args.name, [isRunning(await unitOf(args.name, probe)) ? reaction(args) : start], true)
  },
})

function reaction(args: ControlArgs & { reload: boolean; force: boolean }): Step {
  const step = (verb: Verb, done: string) => controlStep(verb, args, `Service is set to be ${done}`, `Service ${done}`)
  if (!args.reload) return step('restart', 'restarted')
  return args.force ? step('force-reload', 'forcefully reloaded') : step('reload', 'reloaded')
}

export const dead = defineState({
  name: 'service.dead',
  summary: 'Keep a service stopped. One that does not exist counts as stopped.',
  params: ACTIVITY,
  unsupported,
  examples: ['telnet.socket: {service.dead: [{enable: false}]}'],
  prepare: noticeEdits,

  async plan(args, probe) {
    const { name } = args
    if (args.enabled !== undefined) return MISSPELLED
    if (probe.read(services).init === 'offline') return OFFLINE
    const unit = await unitOf(name, probe)
    // A service can outlive its unit file.
    if (!unit.available && isStopped(unit)) return converged(notAvailable(name))
    const enablement = enablementSteps(name, unit, args.enable)
    const stop = controlStep('stop', args, `Service ${name} is set to be killed`, `Service ${name} was killed`)
    const steps = isStopped(unit) ? enablement : [stop, ...enablement]
    if (steps.length === 0) return converged(`The service ${name} is already dead`)
    return planSteps(name, steps, enablement.length > 0)
  },

  async react(args, probe) {
    if (isStopped(await unitOf(args.name, probe))) return converged('Service is already stopped')
    return planSteps(args.name, [controlStep('stop', args, 'Service is set to be stopped', 'Service stopped')], true)
  },
})

function enablement(enable: boolean, summary: string) {
  const word = enable ? 'enabled' : 'disabled'
  return defineState({
    name: `service.${word}`,
    summary,
    params: { ...SERVICE, ...NO_BLOCK, ...UNMASK },
    unsupported,
    prepare: noticeEdits,
    async plan(args, probe) {
      const { name } = args
      const unit = await unitOf(name, probe)
      if (!unit.available) return (enable ? blocked : converged)(notAvailable(name))
      const lifted = masksToLift(probe.read(services), args).map((runtime) => unmaskStep(name, runtime))
      const steps = [...lifted, ...enablementSteps(name, unit, enable)]
      if (steps.length > 0) return planSteps(name, steps, true)
      return converged(`Service ${name} is already ${word}, and is in the desired state`)
    },
  })
}

export const enabled = enablement(true, 'Make a service start at boot, without starting it now.')
export const disabled = enablement(false, 'Keep a service from starting at boot, without stopping it now.')

function masking(mask: boolean, summary: string) {
  const word = mask ? 'masked' : 'unmasked'
  return defineState({
    name: `service.${word}`,
    summary,
    params: { ...SERVICE, ...RUNTIME },
    plan({ name, runtime }, probe) {
      const kind = runtime ? 'runtime ' : ''
      if (probe.read(services).isMasked(name, runtime) === mask)
        return converged(`Service ${name} ${mask ? 'is' : 'was'} already ${kind}${word}`)
      return change({
        comment: `Service ${name} would be ${kind}${word}`,
        changes: { [`${kind}masked`]: { old: !mask, new: mask } },
        async apply(host) {
          await host.write(services).setMasked(name, mask, runtime)
          return { comment: `Service ${name} was ${kind}${word}` }
        },
      })
    },
  })
}

export const masked = masking(true, 'Make it impossible to start a service. One that is running is not stopped.')
export const unmasked = masking(false, 'Keep a service free of a mask.')
