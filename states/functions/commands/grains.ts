import { type Assignment, assign, saveGrains } from '../../../modules/core/data/grain-edits.ts'
import { DELIMITER } from '../../../modules/core/data/lookup.ts'
import { defaulted, required } from '../../../shared/data/params/params.ts'
import { anything, flag, text } from '../../../shared/data/params/types.ts'
import { traverse } from '../../../shared/data/traverse.ts'
import { equals, includes, isTruthy } from '../../../shared/data/values/compare.ts'
import type { Plain } from '../../../shared/data/values/convert.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import { str } from '../../../shared/data/values/repr.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { blocked, change, converged, type Plan, refused } from '../../api/plan.ts'
import { defineState, type Probe } from '../../api/state.ts'

const NAME = required(text, 'The grain, with `:` between the levels of a nested one.')
const ITEMS = required(anything, 'An item, or a list of them.')
const FORCE = defaulted(flag, false, 'Allows a dict or list to be replaced, or to replace another value.')

function locate(
  args: { name: string; delimiter: string },
  probe: Probe,
): { name: string; path: string[]; grain?: Value } {
  const path = args.name.split(args.delimiter)
  return { name: path.join(':'), path, grain: traverse(probe.grains, path) }
}

interface Wording {
  readonly dry: string
  readonly done: string
  /** Gets the top-level grain as it will be. */
  changes(edit: Dict): Plain
}

function planAssignment(probe: Probe, assignment: Assignment, { dry, done, changes }: Wording): Plan {
  const edit = assign(probe.grains, assignment)
  if (!(edit instanceof Dict)) return refused(edit.refusal)
  const { path, value, destructive } = assignment
  return change({
    comment: dry,
    changes: changes(edit),
    async apply({ context }) {
      await saveGrains(context, edit, destructive)
      if (equals(traverse(context.grains, path) ?? null, value)) return { comment: done }
      const comment = `Grain ${path.join(':')} comes from the minion's configuration or its host, not from the grains file`
      return { comment, changes: {}, failed: true }
    },
  })
}

export const exists = defineState({
  name: 'grains.exists',
  summary: 'Fails unless a grain exists.',
  params: { name: NAME, delimiter: DELIMITER },
  plan: (args, probe) =>
    locate(args, probe).grain === undefined ? blocked('Grain does not exist') : converged('Grain exists'),
})

export const present = defineState({
  name: 'grains.present',
  summary: "Keeps a grain at a value, in the minion's `grains` file.",
  examples: ['role:\n  grains.present:\n    - value: web'],
  params: { name: NAME, value: required(anything, 'Its value.'), delimiter: DELIMITER, force: FORCE },
  plan(args, probe) {
    const { name, path, grain } = locate(args, probe)
    if (grain !== undefined && equals(grain, args.value)) return converged('Grain is already set')
    return planAssignment(
      probe,
      { ...args, path },
      {
        dry: `Grain ${name} is set to be ${grain === undefined ? 'added' : 'changed'}`,
        done: `Set grain ${name} to ${str(args.value)}`,
        changes: (edit) => edit,
      },
    )
  },
})

export const absent = defineState({
  name: 'grains.absent',
  summary: 'Keeps a grain at None, or removes it.',
  params: {
    name: NAME,
    destructive: defaulted(flag, false, 'Removes the grain rather than setting it to None.'),
    delimiter: DELIMITER,
    force: FORCE,
  },
  plan(args, probe) {
    const { name, path, grain } = locate(args, probe)
    if (grain === undefined) return converged(`Grain ${name} does not exist`)
    if (grain === null && !args.destructive) return converged('Grain is already set')
    const wording: Wording = args.destructive
      ? {
          dry: `Grain ${name} is set to be deleted`,
          done: `Grain ${name} was deleted`,
          changes: () => ({ deleted: name }),
        }
      : {
          dry: `Value for grain ${name} is set to be deleted (None)`,
          done: `Value for grain ${name} was set to None`,
          changes: () => ({ grain: name, value: null }),
        }
    return planAssignment(probe, { ...args, path, value: null }, wording)
  },
})

export const listPresent = defineState({
  name: 'grains.list_present',
  summary: 'Keeps items in a grain that is a list, and makes the list if need be.',
  examples: ['roles:\n  grains.list_present:\n    - value: [web, cache]'],
  params: { name: NAME, value: ITEMS, delimiter: DELIMITER },
  plan(args, probe) {
    const { name, path, grain } = locate(args, probe)
    const list = isTruthy(grain) ? grain : []
    if (!Array.isArray(list)) return refused(`Grain ${name} is not a valid list`)
    const missing = [args.value].flat().filter((item) => !includes(list, item))
    if (missing.length === 0) return converged(`Value ${str(args.value)} is already in grain ${name}`)
    return planAssignment(
      probe,
      { path, value: [...list, ...missing], force: true },
      {
        dry: `Value ${str(args.value)} is set to be appended to grain ${name}`,
        done: `Append value ${str(args.value)} to grain ${name}`,
        changes: (edit) => ({ new: edit }),
      },
    )
  },
})

export const listAbsent = defineState({
  name: 'grains.list_absent',
  summary: 'Keeps items out of a grain that is a list.',
  params: { name: NAME, value: ITEMS, delimiter: DELIMITER },
  plan(args, probe) {
    const { name, path, grain } = locate(args, probe)
    if (!isTruthy(grain)) return converged(`Grain ${name} does not exist`)
    if (!Array.isArray(grain)) return refused(`Grain ${name} is not a valid list`)
    const unwanted = [args.value].flat()
    const deleted = unwanted.filter((item) => includes(grain, item))
    const each = (items: Value[], ending: string): string =>
      items.map((item) => `Value ${str(item)} ${ending}`).join('\n')
    if (deleted.length === 0) return converged(each(unwanted, `is absent from grain ${name}`))
    return planAssignment(
      probe,
      { path, value: grain.filter((item) => !includes(deleted, item)), force: true },
      {
        dry: each(deleted, `in grain ${name} is set to be deleted`),
        done: each(deleted, `was deleted from grain ${name}`),
        changes: () => ({ deleted }),
      },
    )
  },
})

export const append = defineState({
  name: 'grains.append',
  summary: 'Keeps items in a grain that already exists and is a list.',
  params: {
    name: NAME,
    value: ITEMS,
    convert: defaulted(flag, false, 'Makes a list of a grain that is not one.'),
    delimiter: DELIMITER,
  },
  plan(args, probe) {
    const { name, path, grain } = locate(args, probe)
    if (grain === undefined) return blocked(`Grain ${name} does not exist`)
    if (!Array.isArray(grain) && !args.convert) return refused(`Grain ${name} is not a valid list`)
    const list = grain === null ? [] : [grain].flat()
    const missing = [args.value].flat().filter((item) => !includes(list, item))
    if (missing.length === 0 && Array.isArray(grain))
      return converged(`Value ${str(args.value)} is already in the list for grain ${name}`)
    return planAssignment(
      probe,
      { path, value: [...list, ...missing], force: true },
      {
        dry: `Value ${str(args.value)} in grain ${name} is set to be added`,
        done: `Value ${str(args.value)} was added to grain ${name}`,
        changes: () => ({ added: args.value }),
      },
    )
  },
})
