import type { Params } from '../../shared/data/params/params.ts'
import type { ExecutionFunction } from '../api/function.ts'
import { which } from './which.ts'

/** A `defineFunction` for functions that a template finds in `salt` only where `program` is installed. */
export function needing(program: string) {
  const usable = () => which(program) !== undefined
  return <P extends Params>(definition: ExecutionFunction<P>): ExecutionFunction<P> => ({ ...definition, usable })
}
