import { rest } from '../../../shared/data/params/params.ts'
import { str } from '../../../shared/data/values/repr.ts'
import { normalizePath } from '../../../shared/system/files/paths.ts'
import { defineFunction } from '../../api/function.ts'
import { PATH } from './host-access.ts'

// These follow Python's os.path, where a trailing slash ends in an empty name; Node's path does not.

export const basename = defineFunction({
  name: 'file.basename',
  summary: 'Give what follows the last slash of a path.',
  effect: 'pure',
  params: { path: PATH },
  run: ({ path }) => path.slice(path.lastIndexOf('/') + 1),
})

export const dirname = defineFunction({
  name: 'file.dirname',
  summary: 'Give what comes before the last slash of a path.',
  effect: 'pure',
  params: { path: PATH },
  run({ path }) {
    const head = path.slice(0, path.lastIndexOf('/') + 1)
    return head.replace(/\/+$/, '') || head
  },
})

export const join = defineFunction({
  name: 'file.join',
  summary: 'Join parts of a path. An absolute part starts it afresh.',
  effect: 'pure',
  params: { parts: rest('The parts.') },
  run: ({ parts }) =>
    parts.map(str).reduce((path, part) => (part.startsWith('/') ? part : path.replace(/[^/]$/, '$&/') + part), ''),
})

export const normpath = defineFunction({
  name: 'file.normpath',
  summary: 'Remove `.`, `..` and repeated slashes from a path.',
  effect: 'pure',
  params: { path: PATH },
  run: ({ path }) => normalizePath(path),
})

export const pardir = defineFunction({
  name: 'file.pardir',
  summary: 'Give the name of a parent folder: `..`.',
  effect: 'pure',
  params: {},
  run: () => '..',
})
