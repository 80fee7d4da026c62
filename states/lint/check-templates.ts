import { BrineError } from '../../shared/base/errors/brine-error.ts'
import { SourceError } from '../../shared/base/errors/source-error.ts'
import { isTruthy } from '../../shared/data/values/compare.ts'
import type { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems } from '../../shared/data/values/value.ts'
import { isInline } from '../../shared/templates/source-text.ts'
import { hasSlot } from '../api/slots.ts'
import type { Chunk } from '../compile/lower.ts'
import type { Problem, Problems } from '../compile/problems.ts'
import type { Session } from '../run/session.ts'
import { managedBytes, renderRecursed } from './render-only.ts'

const CONDITIONS = ['onlyif', 'unless', 'creates']

/**
 * Renders the templates of `file.managed` and `file.recurse`. A fault is only a warning where the state may never run,
 * where the template has looked at the host, which earlier states may yet change, or where only a run has its variables.
 */
export async function checkTemplates(
  chunk: Chunk,
  lowstate: Dict[],
  session: Session,
  problems: Problems,
): Promise<void> {
  const { low, module, fun } = chunk
  if (module !== 'file' || !isTruthy(low.get('template')) || !needsNoFetch(low)) return
  let uncertain = CONDITIONS.some((condition) => low.has(condition)) || awaitsVariables(low, lowstate)
  const context = session.context.derive({
    saltenv: str(low.get('saltenv') ?? low.get('__env__') ?? 'base'),
    noteImpure: (cause) => {
      uncertain = true
      session.context.environment.noteImpure?.(cause)
    },
  })
  const report = (error: unknown): void => {
    if (!(error instanceof BrineError)) throw error
    // A missing source has a check of its own.
    if (error.code === 'not_found' && !(error instanceof SourceError)) return
    const list = uncertain ? problems.warnings : problems.errors
    list.push(problemOf(error, chunk))
  }
  if (fun === 'managed') await managedBytes(low, context, lowstate).catch(report)
  if (fun === 'recurse') await renderRecursed(low, context, lowstate, report).catch(report)
}

/** Slots and accumulators are filled as the states run. */
function awaitsVariables(low: Dict, lowstate: readonly Dict[]): boolean {
  if (low.values().some((value) => hasSlot(value))) return true
  return lowstate.some((other) => other.get('fun') === 'accumulated' && other.get('filename') === low.get('name'))
}

function needsNoFetch(low: Dict): boolean {
  const source = low.get('source') ?? null
  if (source === null) return true
  return asItems(source).every((url) => typeof url === 'string' && url.startsWith('salt://'))
}

function problemOf(error: BrineError, { locate }: Chunk): Problem {
  const location = locate('template')
  if (!(error instanceof SourceError)) return { reason: error.message, location }
  if (isInline(error.location.file))
    return { reason: `line ${error.location.line} of the contents: ${error.reason}`, location: locate('contents') }
  return { reason: error.reason, location: error.location, chain: location ? [...error.chain, location] : error.chain }
}
