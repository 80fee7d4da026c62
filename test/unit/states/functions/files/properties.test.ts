import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { stored, tarOf } from './make-archive.ts'
import { build, declare, pictureOf, sandbox } from './sandbox.ts'

const SEED = 20_260_101

/** Each begins or ends like another. */
const NAMES = ['site', 'site1', 'site10', 'site1-a', 'site1.b', 'site1_c', 'mysite1', 'site1/d', 'site11', 'site2']

/** For a name: the lines that the file has before, the state, and the lines that it must hold once afterwards. */
const EDITS = {
  block: (n) => [[], 'blockreplace', { ...markers(n), content: `in ${n}`, append_if_not_found: true }, [`in ${n}`]],
  'block at the top': (n) => [
    [],
    'blockreplace',
    { ...markers(n), content: `in ${n}`, prepend_if_not_found: true },
    [`in ${n}`],
  ],
  'old block': (n) => [
    [`# START ${n}`, 'stale', `# END ${n}`],
    'blockreplace',
    { ...markers(n), content: `in ${n}` },
    [`in ${n}`],
  ],
  append: (n) => [[], 'append', { text: `use ${n}` }, [`use ${n}`]],
  'exact append': (n) => [[], 'append', { text: `use ${n}`, ignore_whitespace: false }, [`use ${n}`]],
  prepend: (n) => [[], 'prepend', { text: [`use ${n}`, `and ${n}`] }, [`use ${n}`, `and ${n}`]],
  header: (n) => [[], 'prepend', { text: `use ${n}`, header: true }, [`use ${n}`]],
  'line at the start': (n) => [[], 'line', { mode: 'insert', location: 'start', content: `use ${n}` }, [`use ${n}`]],
  'line at the end': (n) => [[], 'line', { mode: 'insert', location: 'end', content: `use ${n}` }, [`use ${n}`]],
  'line after': (n) => [[], 'line', { mode: 'ensure', after: 'anchor', content: `anchor ${n}` }, [`anchor ${n}`]],
  'line before': (n) => [[], 'line', { mode: 'insert', before: 'anchor', content: `use ${n}` }, [`use ${n}`]],
  'line between': (n) => [
    [],
    'line',
    { mode: 'ensure', after: 'open', before: 'close', content: `use ${n}` },
    [`use ${n}`],
  ],
  'delete line': (n) => [[`use ${n}`], 'line', { mode: 'delete', content: `use ${n}` }, []],
  'replace line': (n) => [[`${n}=0`], 'line', { mode: 'replace', match: `^${n}=`, content: `${n}=1` }, [`${n}=1`]],
  replace: (n) => [[`(${n}) 22`], 'replace', { pattern: `\\(${n}\\) 22`, repl: `(${n}) 2222` }, [`(${n}) 2222`]],
  'replace or add': (n) => [
    [],
    'replace',
    { pattern: `^${n}=.*`, repl: `${n}=1`, append_if_not_found: true },
    [`${n}=1`],
  ],
  key: (n) => [[`${n} = 0`], 'keyvalue', { key: n, value: 1 }, [`${n}=1`]],
  'new key': (n) => [[], 'keyvalue', { key: n, value: 1, prepend_if_not_found: true }, [`${n}=1`]],
  comment: (n) => [[`use ${n}`], 'comment', { regex: `^use ${n}$` }, [`#use ${n}`]],
  uncomment: (n) => [[`#use ${n}`], 'uncomment', { regex: `^use ${n}$` }, [`use ${n}`]],
  'no state': (n) => {
    const lines = [`use ${n}`, `${n}=0`, `# START ${n}`, `in ${n}`, `# END ${n}`]
    return [lines, undefined, {}, lines]
  },
}

function markers(name: string) {
  return { marker_start: `# START ${name}`, marker_end: `# END ${name}` }
}

async function expectQuietSecondRun(host, states) {
  const first = Object.values(await host.high(states))
  expect(first.filter(({ result }) => !result)).toEqual([])
  const after = host.picture()
  const second = Object.values(await host.high(states))
  expect(second.filter(({ result, changes }) => !result || Object.keys(changes).length > 0)).toEqual([])
  expect(host.picture()).toEqual(after)
}

test('any sequence of edits reaches its final result in one run, and harms no other line', async () => {
  const host = sandbox()
  const path = join(host.root, 'f')
  const steps = fc.uniqueArray(fc.tuple(fc.constantFrom(...NAMES), fc.constantFrom(...Object.keys(EDITS))), {
    selector: ([name]) => name,
    minLength: 2,
  })
  const property = fc.asyncProperty(
    steps,
    fc.constantFrom('\n', '\r\n'),
    fc.boolean(),
    async (chosen, eol, isEnded) => {
      const edits = chosen.map(([name, kind]) => EDITS[kind](name))
      const fixed = ['anchor', 'open', 'close']
      writeFileSync(path, [...fixed, ...edits.flatMap(([before]) => before)].join(eol) + (isEnded ? eol : ''))
      const states = edits.flatMap(([, fun, args], at) =>
        fun ? [[`s${at}`, declare(`file.${fun}`, { name: path, order: at + 1, ...args })]] : [],
      )
      await expectQuietSecondRun(host, Object.fromEntries(states))
      const blocks = chosen.flatMap(([name, kind]) => (kind.includes('block') ? Object.values(markers(name)) : []))
      const lines = readFileSync(path, 'utf8').split(eol).filter(Boolean)
      expect(lines.sort()).toEqual([...fixed, ...blocks, ...edits.flatMap((edit) => edit[3])].sort())
    },
  )
  await fc.assert(property, { seed: SEED, numRuns: 60 })
})

/** For a path: what is there before, all of which must stay, and the state that manages it. */
const MANAGERS = {
  managed: (name) => [{ '': '644 mine' }, 'file.managed', { name, replace: false }],
  names: (name) => [{ '': '644 mine' }, 'file.managed', { names: [name], replace: false }],
  symlink: (name) => [{ '': '-> nowhere' }, 'file.symlink', { name, target: 'nowhere' }],
  copy: (name) => [{ '': '644 mine' }, 'file.copy', { name, source: '/ROOT/origin' }],
  serialize: (name) => [
    { '': '644 {a: 1, b: 2}' },
    'file.serialize',
    { name, dataset: { a: 1 }, merge_if_exists: true },
  ],
  append: (name) => [{ '': '644 mine\nline\n' }, 'file.append', { name, text: 'line' }],
  ini: (name) => [{ '': '644 a=1\nb=2\n' }, 'ini.options_present', { name, sections: { a: 1 } }],
  directory: (name) => [{ '/data': '644 mine' }, 'file.directory', { name }],
  recurse: (name) => [{ '/page': '644 mine' }, 'file.recurse', { name, source: 'salt://site', replace: false }],
  archive: (name) => [{ '/app/bin': '644 mine' }, 'archive.extracted', { name, source: 'salt://a.tar' }],
}
const CLEANERS = [
  ['file.directory', { clean: true }, {}],
  ['file.recurse', { clean: true, source: 'salt://site' }, { 'c/page': '644 p' }],
  ['archive.extracted', { clean_parent: true, source: 'salt://a.tar' }, { 'c/app/bin': '644 b' }],
]
const SPELLINGS = ['/ROOT/c', '/ROOT//c/.', '/ROOT/c/../c', '/ROOT/alias']

test('clean keeps all that the run manages, and nothing else', async () => {
  const host = sandbox({}, { tree: { 'site/page': '644 p', 'a.tar': stored(await tarOf({ 'app/bin': '644 b' })) } })
  writeFileSync(join(host.root, 'origin'), 'origin')
  symlinkSync('c', join(host.root, 'alias'))
  const entry = fc.record({
    path: fc.constantFrom('a', 'a1', 'a10', 'sub/a', 'sub/a1', 'sub/deep/a', 'sub1/a'),
    kind: fc.constantFrom('stray', 'stray', ...Object.keys(MANAGERS)),
    spelling: fc.constantFrom(...SPELLINGS),
    link: fc.constantFrom('before', 'after', 'require', 'require_in', 'watch_in'),
  })
  const entries = fc.uniqueArray(entry, { selector: ({ path }) => path, minLength: 1 })
  const property = fc.asyncProperty(
    entries,
    fc.constantFrom(...CLEANERS),
    fc.constantFrom(...SPELLINGS),
    async (chosen, [cleaner, options, supplied], name) => {
      rmSync(join(host.root, 'c'), { recursive: true, force: true })
      mkdirSync(join(host.root, 'c'))
      const kept = {}
      const states = {
        folder: declare('file.directory', { name: '/ROOT/c', order: 1 }),
        cleaner: declare(cleaner, { name, ...options, order: 5, require: ['folder'] }),
      }
      for (const { path, kind, spelling, link } of chosen) {
        if (kind === 'stray') {
          build(host.root, { [`c/${path}`]: '644 stray' })
          continue
        }
        const [there, fun, args] = MANAGERS[kind](`${spelling}/${path}`)
        for (const [below, contents] of Object.entries(there)) kept[`c/${path}${below}`] = contents
        const linked = { before: { order: 2 }, after: { order: 9 } }[link] ?? { [link]: ['cleaner'] }
        states[path] = declare(fun, { ...args, ...linked })
      }
      build(host.root, kept)
      await expectQuietSecondRun(host, states)
      const files = Object.entries(pictureOf(join(host.root, 'c'), 'c/')).filter(([path]) => !path.endsWith('/'))
      expect(Object.fromEntries(files)).toEqual({ ...kept, ...supplied })
    },
  )
  await fc.assert(property, { seed: SEED, numRuns: 60 })
})
