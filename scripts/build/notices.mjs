import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/

/** Writes dist/notices/NAME.txt, with the licence of each library that esbuild's `metafile` shows in a bundle. */
export function writeNotices(name, metafile) {
  const folders = new Set(Object.keys(metafile.inputs).flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []))
  if (folders.size === 0) return
  mkdirSync('dist/notices', { recursive: true })
  const parts = [`${name} contains these libraries.`, ...[...folders].sort().map(noticeOf)]
  writeFileSync(`dist/notices/${name}.txt`, `${parts.join(`\n\n${'-'.repeat(80)}\n`)}\n`)
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
  const texts = files.map((file) => readFileSync(join(folder, file), 'utf8').trim())
  return [`${name} ${version} (${license})`, ...texts].join('\n\n')
}
