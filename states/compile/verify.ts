import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { typeName } from '../../shared/data/values/value.ts'
import { type Argument, argumentsOf, type High } from './high.ts'
import { type Place, placesOf } from './high-index.ts'
import type { Problems } from './problems.ts'

/** Salt insists that these are lists. The other requisites may be left empty. */
const STRICT_REQUISITES = new Set(['require', 'watch', 'prereq', 'onchanges'])

/** Checks what only makes sense once `extend` has been applied: each state's function, names and requisites. */
export function verifyHigh(high: High, problems: Problems): void {
  for (const declaration of high.declarations.values()) {
    for (const place of placesOf(declaration)) {
      verifyFunction(place, problems)
      for (const item of argumentsOf(place.block)) verifyArgument(item, problems)
    }
  }
}

export function dottedTypeComplaint(type: string): string {
  return `a requisite names a module without its function: write '${type.split('.')[0]}' for '${type}'`
}

function verifyFunction({ declaration, module, block }: Place, problems: Problems): void {
  const count = block.items.length - argumentsOf(block).length
  const state = `'${module}' in ID '${declaration.id}'`
  if (count > 1)
    problems.error(`Too many functions declared for ${state}. Does an argument lack its colon?`, block.locate())
  else if (count === 1) return
  else if (module === 'require' || module === 'watch')
    problems.warning(`${state} has no effect here; it belongs in a state's list of arguments`, block.locate())
  else problems.error(`No function declared for ${state}`, block.locate())
}

function verifyArgument({ key, value, pairs, locate }: Argument, problems: Problems): void {
  if (key !== 'names' && !STRICT_REQUISITES.has(key)) return
  if (!Array.isArray(value)) {
    problems.error(`'${key}' must be a list (got ${typeName(value)})`, locate(key))
    return
  }
  if (key === 'names') return
  if (pairs.size > 1) problems.error(`the argument after '${key}' needs a dash of its own`, locate(key))
  for (const [index, item] of value.entries()) {
    if (typeof item === 'string') continue
    const [type, name] = (item instanceof Dict && [...item][0]) || []
    if (type === undefined || name instanceof Dict || Array.isArray(name))
      problems.error('a requisite must be an ID, or `module: ID`', locate(key, index))
    else if (str(type).includes('.')) problems.error(dottedTypeComplaint(str(type)), locate(key, index))
  }
}
