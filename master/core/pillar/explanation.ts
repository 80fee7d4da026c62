import { labelOf, type PartSpec } from '../../../modules/pillar/assemble/parts.ts'
import type { PillarSettings } from '../../../modules/pillar/settings.ts'
import { fromPlain } from '../../../shared/data/values/convert.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { describeInput } from './inputs.ts'
import type { Answer } from './renders.ts'

/** One part as `pillar.explain` shows it: names and costs, never values. */
export function explainPart(spec: PartSpec, { render, status, why }: Answer, settings: PillarSettings): Value {
  const { result, impurity, readings, costMs, worker } = render
  return fromPlain({
    part: labelOf(spec, settings),
    file: 'reason' in result ? undefined : result.outline.file,
    status: 'reason' in result ? 'failed' : status,
    why,
    impure_call: impurity,
    reads: readings?.inputs.map(describeInput),
    paths_checked: readings?.files.length,
    render_ms: roundedMs(costMs),
    worker,
  })
}

export function roundedMs(milliseconds: number): number {
  return Math.round(milliseconds * 10) / 10
}
