import { Sdb } from '../../../modules/secrets/sdb/database.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { anything, nonEmptyText, text } from '../../../shared/data/params/types.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { giveData } from '../results.ts'
import { acting, defineRunner } from '../runner.ts'

export const get = defineRunner({
  name: 'config.get',
  summary: "Show an option of the master's configuration.",
  params: {
    key: required(text, 'Its name, or a path into it, such as `file_roots:base`.'),
    default: defaulted(anything, '', 'What to give if it is not set.'),
    delimiter: defaulted(nonEmptyText, ':', 'What separates the parts of the path.'),
  },
  async run({ key, default: fallback, delimiter }, context) {
    const { secrets, log, config } = acting(context)
    const found = traverse(config.opts, key, delimiter)
    if (found === undefined) return fallback
    const sdb = Sdb.own({ opts: config.opts, log, noteSecret: (secret) => secrets.add([secret]) })
    const value = typeof found === 'string' && found.startsWith('sdb://') ? await sdb.get(found) : found
    // The value comes without the keys that make it a secret.
    secrets.addUnderKeys(key.split(delimiter).reduceRight<Value>((inner, name) => new Dict([[name, inner]]), value))
    return giveData(value, secrets, context)
  },
})
