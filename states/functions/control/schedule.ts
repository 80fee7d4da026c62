import { entryFrom, schedules } from '../../../modules/agent/saved-schedule.ts'
import { defaulted, keywords, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { change, converged, planWrite } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const name = required(text, 'The entry.')

export const present = defineState({
  name: 'schedule.present',
  summary: "Keep an entry in the minion's schedule.",
  examples: ['converge:\n  schedule.present:\n    - function: state.apply\n    - minutes: 30\n    - splay: 300'],
  params: {
    name,
    kwargs: keywords('`function`, `job_args`, `job_kwargs`, and the timing, as in the `schedule` option.'),
  },
  plan(args, probe) {
    const [old, wanted] = [probe.read(schedules).entry(args.name), entryFrom(args.name, args.kwargs)]
    // Otherwise this state and `schedule.disabled` would undo each other on every run.
    if (old?.has('enabled') && !wanted.has('enabled')) wanted.set('enabled', old.get('enabled') ?? null)
    if (old !== undefined && equals(old, wanted)) return converged(`Job ${args.name} in correct state`)
    return change({
      comment: `Job ${args.name} would be ${old ? 'modified' : 'added'}`,
      changes: new Map([[args.name, old ? { old, new: wanted } : 'added']]),
      async apply(host) {
        await host.write(schedules).put(args.name, wanted)
        return { comment: `${old ? 'Modified' : 'Added'} job ${args.name} in schedule` }
      },
    })
  },
})

export const absent = defineState({
  name: 'schedule.absent',
  summary: 'Remove an entry that `schedule.present` or `schedule.add` made.',
  params: { name, persist: defaulted(flag, true, 'Has no effect: the schedule is always saved.') },
  plan(args, probe) {
    if (probe.read(schedules).entry(args.name) === undefined)
      return converged(`Job ${args.name} not present in schedule`)
    return change({
      comment: `Job ${args.name} would be removed`,
      changes: new Map([[args.name, 'removed']]),
      async apply(host) {
        await host.write(schedules).remove(args.name)
        return { comment: `Removed job ${args.name} from schedule` }
      },
    })
  },
})

function switched(state: 'enabled' | 'disabled') {
  const on = state === 'enabled'
  return defineState({
    name: `schedule.${state}`,
    summary: `Keep an entry turned ${on ? 'on' : 'off'}, wherever it is configured.`,
    params: {
      name,
      persist: defaulted(flag, true, 'Has no effect: the schedule is always saved.'),
      offline: defaulted(flag, false, 'Has no effect: the minion need not be running.'),
    },
    async plan(args, probe) {
      const all = await probe.call('schedule.list', [], Dict.of({ return_yaml: false }))
      const entry = all instanceof Dict ? all.get(args.name) : undefined
      if (!(entry instanceof Dict)) return converged(`Job ${args.name} not present in schedule`)
      if ((entry.get('enabled') !== false) === on) return converged(`Job ${args.name} is already ${state}`)
      return planWrite(
        {
          comment: `Job ${args.name} would be ${state}`,
          done: `${on ? 'Enabled' : 'Disabled'} job ${args.name} from schedule`,
          changes: new Map([[args.name, state]]),
        },
        async ({ context }) => context.call(on ? 'schedule.enable_job' : 'schedule.disable_job', [args.name]),
      )
    },
  })
}

export const enabled = switched('enabled')
export const disabled = switched('disabled')
