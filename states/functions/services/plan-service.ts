import { setTimeout as sleep } from 'node:timers/promises'
import { services } from '../../../modules/services/backend.ts'
import { canBeDisabled, isEnabled, isRunning, isStopped, type Unit } from '../../../modules/services/systemd/units.ts'
import type { Verb } from '../../../modules/services/systemd/writer.ts'
import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { change, type Plan } from '../../api/plan.ts'
import type { Host, Probe } from '../../api/state.ts'

/** One thing to do to a service. */
export interface Step {
  readonly predicted: string
  readonly done: string
  run(host: Host): Promise<void>
}

export interface ControlArgs {
  readonly name: string
  readonly no_block: boolean
  readonly init_delay: number | undefined
}

/** Looks at every service of the run at once. */
export function unitOf(name: string, probe: Probe): Promise<Unit> {
  const read = probe.read(services)
  read.expect(() =>
    probe.lowstate
      .filter((low) => low.get('state') === 'service')
      .map((low) => low.get('name'))
      .filter((other) => typeof other === 'string'),
  )
  return read.unit(name)
}

export function enablementSteps(name: string, unit: Unit, enable: boolean | undefined): Step[] {
  if (enable === undefined || (enable ? isEnabled(unit) : !canBeDisabled(unit))) return []
  const word = enable ? 'enabled' : 'disabled'
  return [
    {
      predicted: `Service ${name} set to be ${word}`,
      done: `Service ${name} has been ${word}`,
      run: (host) => host.write(services).setEnabled(name, enable),
    },
  ]
}

export function unmaskStep(name: string, runtime: boolean): Step {
  const word = runtime ? 'runtime unmasked' : 'unmasked'
  return {
    predicted: `Service ${name} would be ${word}`,
    done: `Service ${name} was ${word}`,
    run: (host) => host.write(services).setMasked(name, false, runtime),
  }
}

/** systemctl reports success for a simple service once it has forked, so the outcome is checked after `init_delay`. */
export function controlStep(verb: Verb, args: ControlArgs, predicted: string, done: string): Step {
  const { name, no_block, init_delay } = args
  return {
    predicted,
    done: init_delay ? `${done}\nDelayed return for ${init_delay} seconds` : done,
    async run(host) {
      const { read, write } = host.context.use(services)
      await write.control(verb, name, no_block)
      if (init_delay) await sleep(init_delay * 1000)
      if (no_block) return
      const unit = await read.unit(name)
      if (verb === 'stop' ? !isStopped(unit) : !isRunning(unit))
        throw new BrineError('failed', `Service ${name} failed to ${verb}: it is ${unit.activity}`)
    },
  }
}

/** `reported` is the value under the service's name in `changes`. A failure still reports the steps before it. */
export function planSteps(name: string, steps: readonly Step[], reported: boolean): Plan {
  const changes = new Map([[name, reported]])
  return change({
    comment: steps.map((step) => step.predicted).join('\n'),
    changes,
    async apply(host) {
      const done: string[] = []
      try {
        for (const step of steps) {
          await step.run(host)
          done.push(step.done)
        }
        return { comment: done.join('\n') }
      } catch (error) {
        if (!(error instanceof BrineError) || done.length === 0) throw error
        return { comment: [...done, error.message].join('\n'), failed: true }
      }
    },
  })
}
