import { BrineError } from '../../../shared/errors/brine-error.ts'
import { defaulted, required } from '../../../shared/params/params.ts'
import { anything, flag, text } from '../../../shared/params/types.ts'
import { Dict } from '../../../shared/values/dict.ts'
import { defineFunction } from '../../api/function.ts'

export const get = defineFunction({
  name: 'mine.get',
  summary:
    'Gives an empty dict on a minion with no master, as Salt does. With a master, or in pillar, it is an error: Brine has no mine.',
  effect: 'reads',
  params: {
    tgt: required(anything, 'The minions.'),
    fun: required(anything, 'The name of the data.'),
    tgt_type: defaulted(text, 'glob', 'The type of the target.'),
    exclude_minion: defaulted(flag, false, 'Leaves this minion out.'),
  },
  run(_args, { opts, log, environment }) {
    if (environment.agent === undefined || opts.get('file_client') !== 'local')
      throw new BrineError('unsupported', 'Brine has no mine, so minions cannot read data from each other')
    log.warning('mine.get finds nothing: Brine has no mine')
    return new Dict()
  },
})
