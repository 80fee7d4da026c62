import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { until } from './fleet.ts'
import { type Files, scratch, writeFiles } from './scratch.ts'

/** The ways in which a release is put live. Only a link leaves the old one where it was. */
export const LINKS = ['a link above both trees', 'a link for each tree'] as const
export const OVERWRITES = ['a rename', 'edits in place'] as const
export type Way = (typeof LINKS)[number] | (typeof OVERWRITES)[number]

const TREES = ['states', 'dev', 'pillar']

/**
 * Releases in which every file holds the release's name, and a run that writes down all that it read. `hold` stops the
 * next run at its first state, or between its two pillar files.
 */
export function releases(way: Way) {
  const root = scratch()
  const live = join(root, 'live')
  const wait = (gate: string) =>
    `if [ -e ${root}/${gate}.hold ]; then touch ${root}/${gate}.reached; while [ -e ${root}/${gate}.hold ]; do sleep 0.02; done; fi`
  const out = `${root}/out/{{ grains.id }}`
  const filesOf = (name: string): Files => ({
    'states/top.sls': "base: {'*': [site]}",
    'states/site.sls': `
gate: {cmd.run: [name: '${wait('run')}']}
${out}/sls: {file.managed: [contents: '${name}', makedirs: true]}
${out}/module: {file.managed: [contents: __slot__:salt:release.name()]}
${out}/pillar: {file.managed: [contents: '{{ pillar.cert }} {{ pillar.key }}']}
${out}/template: {file.managed: [source: 'salt://template', template: jinja]}
${out}/dev: {file.managed: [source: 'salt://other?saltenv=dev']}
${out}/www: {file.recurse: [source: 'salt://www-${name}', clean: true]}`,
    'states/_modules/release.js': `export const name = { name: 'release.name', summary: '', params: {}, effect: 'pure', run: () => '${name}' }`,
    'states/template': `{% from 'map.jinja' import name %}${name} {{ name }}`,
    'states/map.jinja': `{% set name = '${name}' %}`,
    [`states/www-${name}/index`]: name,
    'dev/other': name,
    'pillar/top.sls': "base: {'*': [cert, gate, key]}",
    'pillar/cert.sls': `cert: ${name}`,
    'pillar/gate.sls': `{% do salt['cmd.shell']('${wait('pillar')}') %}`,
    'pillar/key.sls': `key: ${name}`,
  })

  function swapLink(target: string, path: string): void {
    symlinkSync(target, `${path}.next`)
    renameSync(`${path}.next`, path)
  }

  let deploys = 0
  function deploy(name: string): void {
    const release = join(root, `release-${++deploys}`)
    writeFiles(release, filesOf(name))
    if (way === 'a link above both trees') swapLink(release, live)
    else if (way === 'a link for each tree') {
      mkdirSync(live, { recursive: true })
      for (const tree of TREES) swapLink(join(release, tree), join(live, tree))
    } else if (way === 'a rename') {
      if (existsSync(live)) renameSync(live, `${release}.previous`)
      renameSync(release, live)
    } else cpSync(release, live, { recursive: true })
  }

  return {
    root,
    live,
    deploy,
    options: {
      file_roots: { base: [join(live, 'states')], dev: [join(live, 'dev')] },
      pillar_roots: { base: [join(live, 'pillar')] },
    },
    /** Starts a run, and does `meanwhile` once it is at the gate. */
    async hold<T>(gate: 'run' | 'pillar', start: () => Promise<T>, meanwhile: () => unknown): Promise<T> {
      writeFiles(root, { [`${gate}.hold`]: '' })
      const running = start()
      await until('the run to reach its gate', () => existsSync(join(root, `${gate}.reached`)))
      await meanwhile()
      for (const suffix of ['hold', 'reached']) rmSync(join(root, `${gate}.${suffix}`))
      return running
    },
    /** The releases that a host's files came from. It then starts afresh. */
    written(id: string): string[] {
      const folder = join(root, 'out', id)
      if (!existsSync(folder)) return []
      const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
      const names = files.flatMap(({ parentPath, name }) =>
        readFileSync(join(parentPath, name), 'utf8').trim().split(' '),
      )
      rmSync(folder, { recursive: true })
      return [...new Set(names)].sort()
    },
  }
}
