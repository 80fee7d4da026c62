import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, test } from 'vitest'
import { runProgram } from '../../../shared/system/process/run-program.ts'
import { scratch, writeFiles } from '../../support/scratch.ts'

/** Builds the console of a small project, whose one library has `entry` in the lock file. */
async function buildWith(entry) {
  const cwd = scratch()
  writeFiles(cwd, {
    'package-lock.json': JSON.stringify({ packages: { 'node_modules/@some/library': entry } }),
    'node_modules/@some/library/package.json': '{"name": "@some/library", "version": "1.0.0", "license": "MIT"}',
    'node_modules/@some/library/index.js': 'console.log(1)',
    'console/main.tsx': "import '@some/library'",
    'console/styles/console.css': '',
    'console/index.html': '',
    'console/icon.svg': '',
  })
  const script = `await (await import(${JSON.stringify(resolve('scripts/build/console.mjs'))})).buildConsole()`
  return { cwd, ...(await runProgram([process.execPath, '--input-type=module', '-e', script], { cwd })) }
}

test('a bundle may hold a library that the audit sees, and names it in its notices', async () => {
  const { cwd, status } = await buildWith({ version: '1.0.0' })
  expect(status).toBe(0)
  expect(readFileSync(`${cwd}/dist/notices/console.txt`, 'utf8')).toContain('@some/library 1.0.0 (MIT)')
})

test.each([
  ['is only for development', { version: '1.0.0', dev: true }],
  ['is locked at another version', { version: '1.0.1' }],
  ['is not in the lock file', undefined],
])('the build fails if a bundled library %s', async (_, entry) => {
  const { status, stderr } = await buildWith(entry)
  expect(status).toBe(1)
  expect(String(stderr)).toContain('console contains @some/library 1.0.0, which `npm audit --omit=dev` would not see')
})
