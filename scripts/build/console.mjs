// Bundles the web console into dist/console/, which the API serves as it is.
import { build } from 'esbuild'
import { recordLibraries } from './libraries.mjs'

export async function buildConsole() {
  const { metafile } = await build({
    entryPoints: [
      { in: 'console/main.tsx', out: 'console' },
      { in: 'console/styles/console.css', out: 'console' },
      'console/index.html',
      'console/icon.svg',
    ],
    outdir: 'dist/console',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox128', 'safari17.5'],
    logLevel: 'warning',
    metafile: true,
  })
  recordLibraries('console', metafile)
}
