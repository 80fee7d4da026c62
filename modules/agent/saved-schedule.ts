import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Value } from '../../shared/data/values/value.ts'
import { parseEntry } from '../../shared/schedule/entry.ts'
import { defineBackend } from '../api/backend.ts'
import { editSavedSchedule, savedSchedule } from './background-entries.ts'

/** The entries that `schedule.*` and the schedule states keep. The daemon notices a change within a second. */
export const schedules = defineBackend(({ agent: { dataDirectory } }) => ({
  read: {
    entry(name: string): Dict | undefined {
      const saved = savedSchedule(dataDirectory).get(name)
      return saved instanceof Dict ? saved : undefined
    },
  },
  write: {
    put: (name: string, saved: Value) => editSavedSchedule(dataDirectory, (all) => all.set(name, saved)),
    remove: (name: string) => editSavedSchedule(dataDirectory, (all) => all.delete(name)),
    clear: () => editSavedSchedule(dataDirectory, (all) => all.clear()),
  },
}))

/** An entry from the keywords of a function or state, which say `job_args` and `job_kwargs`. Throws if it could not run. */
export function entryFrom(name: string, keywords: Dict, base = new Dict()): Dict {
  if (name === 'enabled') throw new BrineError('invalid', "'enabled' cannot be the name of a schedule entry")
  const renamed = new Map<Value, string>([
    ['job_args', 'args'],
    ['job_kwargs', 'kwargs'],
  ])
  const spec = base.copy().update(Array.from(keywords, ([key, value]) => [renamed.get(key) ?? key, value] as const))
  if (spec.get('persist') === false)
    throw new BrineError('unsupported', 'Brine always saves the schedule, so persist cannot be False')
  spec.delete('persist')
  return parseEntry(name, new Dict([...spec].filter(([, value]) => value !== null))).spec
}
