import { unlessRefused } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { partsOf } from '../../shared/protocol/compound.ts'
import type { Call, Result } from '../../shared/protocol/job.ts'
import type { Secret } from '../../shared/secrets/forms.ts'
import { isStateRun } from '../../shared/secrets/unmask.ts'

/** Runs each function of a compound call in turn, whatever came of the one before. The results are by function. */
export async function executeCompound(call: Call, execute: (part: Call) => Promise<Result>): Promise<Result> {
  const parts = unlessRefused(() => partsOf(call))
  if (parts === undefined)
    return { value: 'ERROR: each function of a compound call needs a list of arguments', retcode: 1 }
  const [shown, real] = [new Dict(), new Dict()]
  const secrets: Secret[] = []
  let retcode = 0
  for (const part of parts) {
    const result = await execute(part)
    const unmasked = isStateRun(part.fun) ? undefined : result.real
    shown.set(part.fun, result.value)
    real.set(part.fun, (unmasked ?? result).value)
    secrets.push(...(unmasked?.secrets ?? []))
    retcode ||= result.retcode
  }
  return { value: shown, real: secrets.length === 0 ? undefined : { value: real, secrets }, retcode }
}
