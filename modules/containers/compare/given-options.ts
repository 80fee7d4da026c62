// An engine adds defaults of its own to some options, and does not say which they are. So a label lists those that were
// given, and taking one of them out of a state is noticed.
import { type Fields, fieldsOf, type Json } from '../engine/shapes.ts'

const LABEL = 'brine.options'

export function noteGiven<T extends Fields>(labelled: T, names: readonly string[]): T {
  if (names.length === 0) return labelled
  return { ...labelled, Labels: { ...fieldsOf(labelled.Labels), [LABEL]: names.toSorted().join(',') } }
}

export function wasGiven({ Labels }: Fields, name: string): boolean {
  return String(fieldsOf(Labels)[LABEL]).split(',').includes(name)
}

export function ownLabels(labels: Json | undefined): Fields {
  const { [LABEL]: _, ...others } = fieldsOf(labels)
  return others
}
