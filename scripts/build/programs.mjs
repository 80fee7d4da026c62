// Each file in a `bin/` folder becomes dist/NAME.js, a launcher, and its code one file in dist/code/.
import { isAscii } from 'node:buffer'
import { createHash } from 'node:crypto'
import { appendFileSync, readdirSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { build } from 'esbuild'
import { bundleOptions, FOR_NODE, fileOfLibrary, SEPARATE_LIBRARIES } from './bundle-options.mjs'
import { recordLibraries } from './libraries.mjs'

/** These run what their commands run, and share their code caches. */
const SHARED_BUNDLES = {
  'brine-job': 'brine-call',
  'brine-job-engines': 'brine-call',
  'brine-call-server': 'brine-call',
  'brine-run-server': 'brine-run',
}

export async function buildPrograms() {
  const programs = ['shared', 'modules', 'states', 'minion', 'master'].flatMap(programsIn)
  const bundles = new Set(programs.map(({ bundle }) => bundle))
  await Promise.all([
    buildSeparateLibraries(),
    ...programs.map(buildLauncher),
    ...[...bundles].map((name) =>
      buildBundle(
        name,
        programs.filter(({ bundle }) => bundle === name),
      ),
    ),
  ])
}

function programsIn(folder) {
  return readdirSync(folder, { recursive: true })
    .filter((path) => /(^|\/)bin\/[^/]+\.ts$/.test(path))
    .map((path) => {
      const name = basename(path, '.ts')
      return { name, source: `./${folder}/${path}`, bundle: SHARED_BUNDLES[name] ?? name }
    })
}

async function buildSeparateLibraries() {
  const builds = SEPARATE_LIBRARIES.map((name) =>
    build({ ...bundleOptions(name), entryPoints: [name], outfile: `dist/${fileOfLibrary(name)}` }),
  )
  const inputs = (await Promise.all(builds)).map(({ metafile }) => metafile.inputs)
  recordLibraries('libraries', { inputs: Object.assign({}, ...inputs) })
}

function buildLauncher({ name, bundle }) {
  return build({
    ...FOR_NODE,
    entryPoints: ['scripts/build/launcher.ts'],
    outfile: `dist/${name}.js`,
    define: { PROGRAM: JSON.stringify(name), BUNDLE: JSON.stringify(bundle) },
  })
}

async function buildBundle(name, programs) {
  const contents = programs.map(({ name, source }) => `if (program === '${name}') require('${source}')`).join('\n')
  const outfile = `dist/code/${name}.js`
  const { metafile } = await build({
    ...bundleOptions(),
    stdin: { contents, resolveDir: '.' },
    outfile,
    // The launcher calls this function.
    banner: { js: '(function (program, require, __filename, __dirname, importMetaUrl, bundleHash) {"use strict";' },
    footer: { js: '})' },
    define: { 'import.meta.url': 'importMetaUrl' },
  })
  const code = readFileSync(outfile)
  if (!isAscii(code))
    throw new Error(`${outfile} is not ASCII. Use \\u escapes in regular expressions and raw strings.`)
  appendFileSync(outfile, `//${createHash('sha256').update(code).digest('hex').slice(0, 16)}`)
  recordLibraries(name, metafile)
}
