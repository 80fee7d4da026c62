import { entryFrom, schedules } from '../../../modules/agent/saved-schedule.ts'
import { defaulted, keywords, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { change, converged } from '../../api/plan.ts'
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
