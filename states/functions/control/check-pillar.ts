import { defaulted, required } from '../../../shared/data/params/params.ts'
import { flag, oneOrMore, text } from '../../../shared/data/params/types.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { typeName } from '../../../shared/data/values/value.ts'
import { converged, refused } from '../../api/plan.ts'
import { defineState } from '../../api/state.ts'

const keysThatHold = (what: string) => defaulted(oneOrMore(text), [], `Pillar keys that must hold ${what}.`)

export const checkPillar = defineState({
  name: 'test.check_pillar',
  summary: 'Fail unless pillar has these keys, with values of these types.',
  params: {
    name: required(text, 'Any name.'),
    present: keysThatHold('anything but None'),
    boolean: keysThatHold('a boolean'),
    integer: keysThatHold('a whole number'),
    string: keysThatHold('text'),
    listing: keysThatHold('a list'),
    dictionary: keysThatHold('a dict'),
    verbose: defaulted(flag, false, 'List the keys that passed too.'),
  },
  examples: ['needs-password: {test.check_pillar: [{string: db:password}, {failhard: true}]}'],
  plan(args, { pillar }) {
    const wanted = {
      any: args.present,
      bool: args.boolean,
      int: args.integer,
      str: args.string,
      list: args.listing,
      dict: args.dictionary,
    }
    const faults: string[] = []
    const passes: string[] = []
    for (const [type, keys] of Object.entries(wanted)) {
      for (const key of keys) {
        const value = traverse(pillar, key) ?? null
        if (value === null) faults.push(`Pillar key "${key}" is missing.\n`)
        else if (type !== 'any' && typeName(value) !== type) faults.push(`Pillar key "${key}" is not ${type}.\n`)
        else passes.push(`- ${key} (${typeName(value)})\n`)
      }
    }
    if (faults.length + passes.length === 0) return refused('test.check_pillar was given no keys to check')
    const passed = args.verbose && passes.length > 0 ? `Those keys passed the check:\n${passes.join('')}` : ''
    return (faults.length > 0 ? refused : converged)(faults.join('') + passed)
  },
})
