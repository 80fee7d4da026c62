import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { expect, test } from 'vitest'
import manifest from '../../../package.json' with { type: 'json' }
import { UNBUNDLED_PACKAGES } from '../../../scripts/build/bundle-options.mjs'
import { runMainJob } from '../../../scripts/package/main-job.ts'
import { run } from '../../../scripts/package/run.ts'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

const MODULES = realpathSync('node_modules')

function link(target: string, path: string) {
  mkdirSync(dirname(path), { recursive: true })
  symlinkSync(target, path)
}

/** Packing builds, so it is done in a copy: other tests are running from dist/. */
async function pack() {
  const copy = scratch()
  const files = (await run(['git', 'ls-files', '--cached', '--others', '--exclude-standard', ':!test'])).split('\n')
  for (const file of files) cpSync(file, join(copy, file))
  link(MODULES, join(copy, 'node_modules'))
  await run(['npm', 'pack', '--offline'], { cwd: copy })
  return join(copy, `${manifest.name}-${manifest.version}.tgz`)
}

/** As npm would, but with the checkout's copies of the unbundled libraries, which spares compiling SQLite. */
async function install(tarball: string) {
  const project = scratch()
  const installed = join(project, 'node_modules', manifest.name)
  mkdirSync(installed, { recursive: true })
  await run(['tar', '-xzf', tarball, '--strip-components=1', '-C', installed])
  for (const name of UNBUNDLED_PACKAGES) link(join(MODULES, name), join(project, 'node_modules', name))
  for (const [name, file] of Object.entries(manifest.bin)) link(join(installed, file), join(project, 'bin', name))
  return { project, installed }
}

test('the run-time dependencies are the unbundled libraries, and otherwise only what is in a bundle', () => {
  const notices = readdirSync('dist/notices').map((file) => readFileSync(join('dist/notices', file), 'utf8'))
  const isBundled = (name: string) => notices.some((text) => text.includes(`-\n${name} `))
  const others = Object.keys(manifest.dependencies).filter((name) => !isBundled(name))
  expect(others.sort()).toEqual(UNBUNDLED_PACKAGES.toSorted())
})

test('the packed tarball runs the main job, and has types, completions and notices', { timeout: 600_000 }, async () => {
  const { project, installed } = await install(await pack())
  await runMainJob(`${project}/bin:${dirname(process.execPath)}:/usr/bin:/bin`, join(project, 'fleet'))

  expect(readFileSync(join(installed, 'packaging/completions/brine.bash'), 'utf8')).toContain('complete')
  expect(readFileSync(join(installed, 'dist/notices/brine-call.txt'), 'utf8')).toMatch(
    /^yaml \S+ \(ISC\)\n\nCopyright/m,
  )

  const banner = readFileSync('examples/quickstart/states/_modules/banner.ts', 'utf8')
  writeFiles(project, { 'right.mts': banner, 'wrong.mts': banner.replace('line.length', 'line.size') })
  const check = ['--noEmit', '--strict', '--module', 'nodenext', '--types', 'node', '--typeRoots', `${MODULES}/@types`]
  const { stdout } = await runProgram([resolve('node_modules/.bin/tsc'), ...check, 'right.mts', 'wrong.mts'], {
    cwd: project,
  })
  expect(stdout.toString()).toMatch(/^wrong.mts.*Property 'size' does not exist on type 'string'.\n$/)
})
