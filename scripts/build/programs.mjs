// Each file in a `bin/` folder becomes dist/NAME.js, a launcher, and its code one file in dist/code/.
import { isAscii } from 'node:buffer'
import { createHash } from 'node:crypto'
import { appendFileSync, readdirSync, readFileSync } from 'node:fs'
import { basename } from 'node:path'
import { build } from 'esbuild'
import { recordLibraries } from './libraries.mjs'

const unbundled = JSON.parse(readFileSync(new URL('unbundled.json', import.meta.url), 'utf8'))

/** These load native code or files of their own, or are large and of no use to most runs. */
export const UNBUNDLED_PACKAGES = [...new Set(Object.values(unbundled).flat())]

/** A job runs what `brine-call` runs, and sharing its bundle gives it a code cache that needs no master to record. */
const SHARED_BUNDLES = {
  'brine-job': 'brine-call',
  'brine-job-engines': 'brine-call',
  'brine-call-server': 'brine-call',
  'brine-run-server': 'brine-run',
}

const FOR_NODE = { bundle: true, format: 'cjs', platform: 'node', target: 'node20', logLevel: 'warning' }

export async function buildPrograms() {
  const programs = ['shared', 'modules', 'states', 'minion', 'master'].flatMap(programsIn)
  const bundles = new Set(programs.map(({ bundle }) => bundle))
  await Promise.all([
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
    ...FOR_NODE,
    metafile: true,
    stdin: { contents, resolveDir: '.' },
    outfile,
    // The launcher calls this function.
    banner: { js: '(function (program, require, __filename, __dirname, importMetaUrl, bundleHash) {"use strict";' },
    footer: { js: '})' },
    define: { 'import.meta.url': 'importMetaUrl' },
    // A script that came from a code cache cannot use import(), so that becomes require().
    supported: { 'dynamic-import': false },
    external: UNBUNDLED_PACKAGES,
    alias: {
      // The package's ES build, which unlike its CommonJS one lets the parts that Brine does not use be left out.
      yaml: './node_modules/yaml/browser/index.js',
      // The build without native code, whose loading costs a command more than it saves.
      msgpackr: './node_modules/msgpackr/index.js',
    },
    // Less for V8 to hold. Names are kept, so that stack traces stay readable.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
  })
  const code = readFileSync(outfile)
  if (!isAscii(code))
    throw new Error(`${outfile} is not ASCII. Use \\u escapes in regular expressions and raw strings.`)
  appendFileSync(outfile, `//${createHash('sha256').update(code).digest('hex').slice(0, 16)}`)
  recordLibraries(name, metafile)
}
