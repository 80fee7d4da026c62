import { assignmentOf, logrotate, SET_PARAMS } from '../../../modules/settings/logrotate/backend.ts'
import { required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { equals } from '../../../shared/data/values/compare.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { converged, planWrite, whenReachable } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

export const set = defineState({
  name: 'logrotate.set',
  summary: "Keep one directive of logrotate's configuration set. The other lines are left as they are.",
  params: { name: required(text, 'Only a label.'), ...SET_PARAMS },
  examples: ['wtmp: {logrotate.set: [{key: /var/log/wtmp}, {value: rotate}, {setting: 2}]}'],
  plan: (args, probe) =>
    whenReachable(async () => {
      const wanted = assignmentOf(args)
      const { log, name, value } = wanted
      const old = await probe.read(logrotate).get(args.conf_file, wanted)
      const subject = log === undefined ? `Command '${name}'` : `Block '${log}' command '${name}'`
      // `rotate 0` is not the same as no `rotate`, though 0 equals False.
      if (typeof old === typeof value && equals(old, value))
        return converged(`${subject} already has value: ${str(value)}`)
      return planWrite(
        {
          comment: `${subject} will be set to value: ${str(value)}`,
          done: `${subject} was set to value: ${str(value)}`,
          changes: { old, new: value },
        },
        (host) => host.write(logrotate).set(args.conf_file, wanted),
      )
    }),
})
