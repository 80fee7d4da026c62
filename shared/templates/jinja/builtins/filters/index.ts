import type { Native } from '../../values/native.ts'
import { COLLECTION_FILTERS } from './collections.ts'
import { HTML_FILTERS } from './html.ts'
import { NUMBER_FILTERS } from './numbers.ts'
import { ORDERING_FILTERS } from './ordering.ts'
import { SELECTION_FILTERS } from './selection.ts'
import { TEXT_FILTERS } from './text.ts'

export const BUILTIN_FILTERS: ReadonlyMap<string, Native> = new Map(
  [COLLECTION_FILTERS, HTML_FILTERS, NUMBER_FILTERS, ORDERING_FILTERS, SELECTION_FILTERS, TEXT_FILTERS].flatMap(
    (filters) => Object.entries(filters),
  ),
)
