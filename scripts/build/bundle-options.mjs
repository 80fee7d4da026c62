// How esbuild bundles code for Node, and which libraries it leaves out.
import { readFileSync } from 'node:fs'

const unbundled = JSON.parse(readFileSync(new URL('unbundled.json', import.meta.url), 'utf8'))

/** These load native code or files of their own, and come from node_modules. */
export const UNBUNDLED_PACKAGES = [...new Set(Object.values(unbundled).flat())]

/** Large, and of no use to most runs. Each is one file in dist/libraries/, which a program reads only when it needs it. */
export const SEPARATE_LIBRARIES = [
  '@peculiar/asn1-csr',
  '@peculiar/asn1-schema',
  '@peculiar/asn1-x509',
  '@zip.js/zip.js',
  'asn1js',
  'iconv-lite',
  'pino',
  'smol-toml',
  'sucrase',
  'tar-stream',
]

/** Below dist/. */
export function fileOfLibrary(name) {
  return `libraries/${name.replace(/\W+/g, '-').replace(/^-/, '')}.js`
}

/** esbuild would keep zod's messages in every language, which are two thirds of it. */
const ZOD_IN_ENGLISH = {
  name: 'zod-in-english',
  setup(build) {
    build.onLoad({ filter: /node_modules\/zod\/v4\/locales\/index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js'",
    }))
  },
}

export const FOR_NODE = { bundle: true, format: 'cjs', platform: 'node', target: 'node20', logLevel: 'warning' }

/** `library` is the separate library that is being bundled, if any. */
export function bundleOptions(library) {
  const others = SEPARATE_LIBRARIES.filter((name) => name !== library)
  return {
    ...FOR_NODE,
    metafile: true,
    // A script that came from a code cache cannot use import(), so that becomes require().
    supported: { 'dynamic-import': false },
    external: [...UNBUNDLED_PACKAGES, '#dist/*'],
    alias: {
      ...Object.fromEntries(others.map((name) => [name, `#dist/${fileOfLibrary(name)}`])),
      // The package's ES build, which unlike its CommonJS one lets the parts that Brine does not use be left out.
      yaml: './node_modules/yaml/browser/index.js',
      // The build without native code, whose loading costs a command more than it saves.
      msgpackr: './node_modules/msgpackr/index.js',
    },
    plugins: [ZOD_IN_ENGLISH],
    // Less for V8 to hold. Names are kept, so that stack traces stay readable.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
  }
}
