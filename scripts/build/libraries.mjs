import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/

/**
 * For the libraries that esbuild's `metafile` shows in a bundle: checks that an audit covers them, and writes their
 * licences to dist/notices/NAME.txt.
 */
export function recordLibraries(name, metafile) {
  const folders = new Set(Object.keys(metafile.inputs).flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []))
  if (folders.size === 0) return
  requireAuditable(name, folders)
  mkdirSync('dist/notices', { recursive: true })
  const parts = [`${name} contains these libraries.`, ...[...folders].sort().map(noticeOf)]
  writeFileSync(`dist/notices/${name}.txt`, `${parts.join(`\n\n${'-'.repeat(80)}\n`)}\n`)
}

/** `npm audit --omit=dev` asks about the versions in the lock file that are not marked `dev`. */
function requireAuditable(bundle, folders) {
  const { packages } = readJson('package-lock.json')
  for (const folder of folders) {
    const { name, version } = readJson(join(folder, 'package.json'))
    // The path starts elsewhere if node_modules is a link.
    const locked = packages[folder.slice(folder.indexOf('node_modules/'))]
    if (locked?.version !== version || locked.dev) {
      throw new Error(
        `${bundle} contains ${name} ${version}, which \`npm audit --omit=dev\` would not see. ` +
          'List it, or the library that needs it, under "dependencies" in package.json, and run `npm install`.',
      )
    }
  }
}

function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'))
}

function noticeOf(folder) {
  const { name, version, license } = readJson(join(folder, 'package.json'))
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim())
  return [`${name} ${version} (${license})`, ...texts].join('\n\n')
}
