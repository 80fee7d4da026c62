// Bundles every `bin/` entry into dist/. Bundling is for start-up time: a command loads a few files, not hundreds.
import { readdirSync, rmSync } from 'node:fs'
import { basename } from 'node:path'
import { build } from 'esbuild'

const NATIVE_PACKAGES = ['zeromq', 'better-sqlite3', 'msgpackr-extract']

function entryPoints(folder) {
  return readdirSync(folder, { recursive: true })
    .filter((path) => /(^|\/)bin\/[^/]+\.ts$/.test(path))
    .map((path) => ({ in: `${folder}/${path}`, out: basename(path, '.ts') }))
}

const sourceFolders = ['shared', 'modules', 'states', 'minion', 'master']

rmSync('dist', { recursive: true, force: true })
await build({
  entryPoints: readdirSync('.')
    .filter((name) => sourceFolders.includes(name))
    .flatMap(entryPoints),
  outdir: 'dist',
  bundle: true,
  splitting: true,
  // Less for V8 to scan at each start. Names are kept, so that stack traces stay readable.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: NATIVE_PACKAGES,
  // The package's ES build, which unlike its CommonJS one lets the parts that Brine does not use be left out.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  logLevel: 'warning',
})
