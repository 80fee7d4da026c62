import { defineFunction } from '../api/function.ts'

export const clearCache = defineFunction({
  name: 'saltutil.clear_cache',
  summary: 'Has nothing to do, and succeeds: a cached file is checked by its hash on each use, so none is ever stale.',
  params: {},
  effect: 'reads',
  run: () => true,
})
