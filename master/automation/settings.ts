import { isAbsolute } from 'node:path'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { str } from '../../shared/data/values/repr.ts'
import { parseEntry } from '../../shared/schedule/entry.ts'
import { parseSaltUrl } from '../../shared/system/files/salt-url.ts'
import type { MasterOptions } from '../core/config.ts'
import { rulesOf } from '../core/events/reactor-records.ts'

/** Throws for a rule or a schedule entry that could never run, so that the master stops before it starts. */
export function checkAutomationOptions(options: MasterOptions): void {
  const stray = rulesOf(options)
    .flatMap(({ files }) => files)
    .find((file) => !isAbsolute(file) && parseSaltUrl(file, 'base') === undefined)
  if (stray !== undefined)
    throw new BrineError('invalid', `option 'reactor': '${stray}' must be a salt:// URL or an absolute path`)
  for (const [name, spec] of options.schedule) {
    if (name !== 'enabled' && parseEntry(str(name), spec).returners.names.length > 0)
      throw new BrineError('unsupported', `the schedule entry '${str(name)}': 'returner' works only on a minion`)
  }
}
