import { type Layer, layerId, slotOf } from '../../../modules/pillar/assemble/layer.ts'
import type { Input } from '../../../modules/pillar/compile/readings.ts'
import { fingerprintOf } from '../../../modules/pillar/compile/variants.ts'
import { type Subject, subjectOpts } from '../../../modules/pillar/settings.ts'

/** The values that one request gives to one part. */
export class InputValues {
  constructor(
    readonly subject: Subject,
    readonly pillar: Layer,
  ) {}

  /** Text that is equal for two requests only if a template could not tell their values apart. */
  fingerprint({ source, key }: Input): string {
    if (source === 'pillar') return key === undefined ? layerId(this.pillar) : (this.pillar.get(slotOf(key))?.id ?? '')
    const values = source === 'grains' ? this.subject.grains : subjectOpts(this.subject)
    return fingerprintOf(key === undefined ? values : values.get(key))
  }

  fingerprints(inputs: readonly Input[]): string[] {
    return inputs.map((input) => this.fingerprint(input))
  }

  /** The first of `inputs` whose value here is not the one that `fingerprints` records. */
  firstDiffering(inputs: readonly Input[], fingerprints: readonly string[]): Input | undefined {
    return inputs.find((input, index) => this.fingerprint(input) !== fingerprints[index])
  }
}

export function describeInput({ source, key }: Input): string {
  if (key === undefined) return `all of ${source}`
  return `${{ grains: 'grain', opts: 'option', pillar: 'pillar key' }[source]} '${key}'`
}
