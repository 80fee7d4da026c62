import { bind } from '../../../shared/data/params/bind.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { dict, flag, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { fromPayload } from '../../../shared/protocol/payload.ts'
import { TARGET_PARAMS, targetOf } from '../fleet-job.ts'
import { giveData } from '../results.ts'
import { acting, defineRunner } from '../runner.ts'
import { execute } from './salt.ts'

export const get = defineRunner({
  name: 'mine.get',
  summary: 'Show what minions have put in the mine, whoever they let read it.',
  params: {
    tgt: TARGET_PARAMS.tgt,
    fun: required(oneOrMore(text), 'The name of the data. For several, a list or commas; the result is then by name.'),
    tgt_type: TARGET_PARAMS.tgt_type,
  },
  async run(args, context) {
    const { secrets } = acting(context)
    const names = args.fun.flatMap((each) => each.split(','))
    const byName = new Map<string, Dict>()
    for (const { name, minion, payload } of await context.master.ask('readMine', { ...targetOf(args), names }))
      byName.set(name, (byName.get(name) ?? new Dict()).set(minion, fromPayload(payload)))
    for (const [name, values] of byName) secrets.addUnderKeys(new Dict([[name, values.values()]]))
    const found = names.length === 1 ? ([...byName.values()][0] ?? new Dict()) : new Dict(byName)
    return giveData(found, secrets, context)
  },
})

export const update = defineRunner({
  name: 'mine.update',
  summary: 'Have minions run their `mine_functions` and send the results.',
  params: {
    tgt: TARGET_PARAMS.tgt,
    tgt_type: TARGET_PARAMS.tgt_type,
    clear: defaulted(flag, false, 'Remove their other entries.'),
    mine_functions: optional(dict, 'Run these instead.'),
  },
  resumable: true,
  run({ tgt, tgt_type, clear, mine_functions }, context) {
    const kwarg = Dict.of({ clear, mine_functions })
    return execute.run(bind(execute, [tgt, 'mine.update'], Dict.of({ tgt_type, kwarg })), context)
  },
})
