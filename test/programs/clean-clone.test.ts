import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { build, declare, sandbox } from '../unit/states/functions/files/sandbox.ts'

test('clean keeps a clone, and in the clone itself what git tracks', async () => {
  const host = sandbox({ 'origin/src/tracked': '644 t' })
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: join(host.root, 'origin'),
    })
  git('init', '-q')
  git('add', '.')
  git('commit', '-qm', 'First')
  const clone = declare('git.latest', { name: '/ROOT/origin', target: '/ROOT/srv/app' })
  await host.high({ clone })
  const paths = ['srv/stray', 'srv/app/src/untracked', 'srv/app/src/tracked', 'srv/app/.git/HEAD']
  build(host.root, { 'srv/stray': '644 s', 'srv/app/src/untracked': '644 u' })
  const leftAfterCleaning = async (name) => {
    const { tidy } = await host.high({ clone, tidy: declare('file.directory', { name, clean: true }) })
    expect(tidy.result, tidy.comment).toBe(true)
    return paths.filter((path) => existsSync(join(host.root, path)))
  }
  expect(await leftAfterCleaning('/ROOT/srv')).toEqual(paths.slice(1))
  expect(await leftAfterCleaning('/ROOT/srv/app')).toEqual(paths.slice(2))
})
