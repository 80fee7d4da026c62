// Builds dist/, which needs nothing else of the checkout but the packages in build/unbundled.json.
import { execFileSync } from 'node:child_process'
import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { buildConsole } from './build/console.mjs'
import { buildPrograms } from './build/programs.mjs'

/** Node starts a CommonJS file sooner than an ES module. `imports` is that of the project, as seen from dist/. */
const MANIFEST = { type: 'commonjs', imports: { '#dist/*': './*', '#python/*': './python/*' } }

rmSync('dist', { recursive: true, force: true })
await buildPrograms()
await buildConsole()
writeFileSync('dist/package.json', JSON.stringify(MANIFEST))
cpSync('modules/extensions/python', 'dist/python', { recursive: true, filter: (path) => !path.includes('__pycache__') })
// Without the caller's environment, since bytecode is good only under the flags that it was recorded with.
execFileSync(process.execPath, ['--import', 'tsx', 'scripts/build/rehearse.ts'], {
  env: { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR },
  stdio: 'inherit',
})
