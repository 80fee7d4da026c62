import { beacons } from '../../modules/agent/saved-beacons.ts'
import type { Context } from '../../modules/api/context.ts'
import { BrineError } from '../../shared/base/errors/brine-error.ts'
import type { SourceLocation } from '../../shared/base/errors/source-error.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import type { Problem } from '../compile/problems.ts'
import { findState } from '../run/call-state.ts'

/** Something that a tree or a configuration asks for by name, and that a module of Salt's could supply. */
export interface Need {
  readonly kind: 'state' | 'function' | 'beacon' | 'renderer' | 'returner' | 'runner' | 'ext_pillar' | 'master_tops'
  readonly name: string
}

export interface Finding extends Problem {
  /** Set where the fault is only that this is not there. */
  readonly lacks?: Need
}

const LOOK_UPS = {
  state: findState,
  function: (name: string, { environment }: Context) => environment.functions.require(name),
  beacon: (name: string, context: Context) => context.use(beacons).read.requireKind(name, new Dict()),
}

/** One finding if this minion does not have what is named, and otherwise none. */
export async function lookUp(
  need: Need & { readonly kind: keyof typeof LOOK_UPS },
  context: Context,
  locate: () => SourceLocation | undefined,
): Promise<Finding[]> {
  try {
    await LOOK_UPS[need.kind](need.name, context)
    return []
  } catch (error) {
    if (!(error instanceof BrineError)) throw error
    return [{ reason: error.message, location: locate(), lacks: { kind: need.kind, name: need.name } }]
  }
}
