import { defineFunction } from '../api/function.ts'

export const clearCache = defineFunction({
  name: 'saltutil.clear_cache',
  summary: 'Has nothing to do, and succeeds: whatever is cached is checked on each use, so nothing is ever stale.',
  params: {},
  effect: 'reads',
  run: () => true,
})
