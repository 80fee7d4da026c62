import { expect, test } from 'vitest'
import { nearest } from '../../../../shared/base/errors/suggest.ts'

test.each([
  ['tset', 'test'],
  ['run_as', 'runas'],
  ['Unless', 'unless'],
  ['jobs.lookup_id', 'jobs.lookup_jid'],
  ['nginx.confg', 'nginx.config'],
  ['enviromnet', 'environment'],
])('%s is a slip for %s', (word, meant) => expect(nearest(word, ['other', meant])).toBe(meant))

test.each([
  ['peer', 'user'],
  ['node', 'mode'],
  ['db', 'lb'],
  ['pillar_opts', 'pillar_roots'],
  ['service.stop', 'service.start'],
  ['nginx.install', 'nginx.uninstall'],
])('%s is not a slip for %s', (word, other) => expect(nearest(word, [other])).toBeUndefined())
