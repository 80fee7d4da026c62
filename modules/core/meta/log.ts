import { required } from '../../../shared/data/params/params.ts'
import { anything } from '../../../shared/data/params/types.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Severity } from '../../../shared/system/log/logger.ts'
import { defineFunction, type ExecutionFunction } from '../../api/function.ts'

/** Pure, so that a debug line does not keep a pillar file out of the cache. It is logged when the file does render. */
function logging(name: string, level: Severity): ExecutionFunction {
  return defineFunction({
    name: `log.${name}`,
    summary: `Writes a message to the log at the level ${level}, and gives True.`,
    effect: 'pure',
    params: { message: required(anything, 'The message.') },
    run({ message }, { log }) {
      log[level](str(message))
      return true
    },
  })
}

export const debug = logging('debug', 'debug')
export const info = logging('info', 'info')
export const warning = logging('warning', 'warning')
export const error = logging('error', 'error')
export const critical = logging('critical', 'error')
export const exception = logging('exception', 'error')
