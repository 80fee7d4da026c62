import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { scratch } from '../../support/scratch.ts'

function lint(files) {
  const { status, stderr } = spawnSync(
    process.execPath,
    ['--import', 'tsx', 'scripts/lint-imports.ts', scratch(files)],
    {
      encoding: 'utf8',
    },
  )
  return { status, lines: stderr.split('\n').filter(Boolean) }
}

const importing = (...names) => names.map((name) => `import { x } from '${name}'\n`).join('')

test('imports that go down the layers pass, as do cycles among the files of one folder', () => {
  const result = lint({
    'shared/base/a.ts': importing('./b.ts', '../../package.json'),
    'shared/base/b.ts': `${importing('./a.ts')}// Taken from '../data/c.ts'.\n`,
    'shared/data/c.ts': importing('../base/a.ts'),
    'master/cluster/d.ts': importing('ioredis', '../core/e.ts', '../../states/f.ts'),
    'console/g.tsx': importing('../master/api/shapes.ts', '../shared/base/a.ts'),
  })
  expect(result).toEqual({ status: 0, lines: [] })
})

test('a cycle between folders fails, with the imports that form it, however they are written', () => {
  const result = lint({
    'modules/a/one.ts': "import type {\n  B,\n} from '../b/deep/two.ts'\n",
    'modules/b/deep/two.ts': "export const load = () => import('../../c/three.ts')\n",
    'modules/c/three.ts': "export * from '../a/other.ts'\n",
    'states/run/runner.ts': "import './steps/step.ts'\n",
    'states/run/steps/step.ts': importing('../ledger.ts'),
  })
  expect(result).toEqual({
    status: 1,
    lines: [
      'import cycle: modules/a/ -> modules/b/ -> modules/c/ -> modules/a/',
      '  modules/a/one.ts imports modules/b/deep/two.ts',
      '  modules/b/deep/two.ts imports modules/c/three.ts',
      '  modules/c/three.ts imports modules/a/other.ts',
      'import cycle: states/run/* -> states/run/steps/ -> states/run/*',
      '  states/run/runner.ts imports states/run/steps/step.ts',
      '  states/run/steps/step.ts imports states/run/ledger.ts',
    ],
  })
})

test('an import against the layers, or within one, fails', () => {
  const { status, lines } = lint({
    'master/core/a.ts': importing('../daemon/x.ts'),
    'master/store/a.ts': importing('../transports/x.ts'),
    'minion/a.ts': importing('../master/core/x.ts'),
    'modules/a.ts': importing('../states/x.ts', '../test/x.ts'),
    'shared/base/a.ts': importing('../data/x.ts'),
  })
  expect(status).toBe(1)
  expect(lines.map((line) => line.split(', against the layers: ')[0])).toEqual([
    'master/core/a.ts imports master/daemon/x.ts',
    'master/store/a.ts imports master/transports/x.ts',
    'minion/a.ts imports master/core/x.ts',
    'modules/a.ts imports states/x.ts',
    'modules/a.ts imports test/x.ts',
    'shared/base/a.ts imports shared/data/x.ts',
  ])
  expect(lines[0]).toContain('against the layers: core <- store, transports <- cluster')
})

test("the core may not import a driver, nor the console more of the master than the API's shapes", () => {
  const drivers = ['ioredis', 'bullmq/dist/esm/index.js', 'zeromq', 'better-sqlite3']
  const { status, lines } = lint({
    'console/a.tsx': importing('../master/api/routes/jobs.ts'),
    'master/core/jobs/a.ts': importing(...drivers),
  })
  expect(status).toBe(1)
  expect(lines.map((line) => line.split(', but ')[0])).toEqual([
    'console/a.tsx imports master/api/routes/jobs.ts',
    ...drivers.map((name) => `master/core/jobs/a.ts imports ${name}`),
  ])
})

test('a folder or file that is in no layer fails, and so does a thirteenth folder in master/', () => {
  const folders = Array.from({ length: 13 }, (_, index) => [`master/part${index}/a.ts`, ''])
  const { status, lines } = lint({ ...Object.fromEntries(folders), 'shared/loose.ts': '' })
  expect(status).toBe(1)
  expect(lines).toContainEqual(expect.stringContaining('master/part0/ is in no layer'))
  expect(lines).toContainEqual(expect.stringContaining('shared/* is in no layer'))
  expect(lines).toContain('master/ has 13 folders, and may have at most 12')
})
