import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { bind } from '../../shared/data/params/bind.ts'
import { defaulted, required } from '../../shared/data/params/params.ts'
import { dict, listOf, readAs, text } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { loadYaml } from '../../shared/data/yaml/load.ts'
import type { Question } from './ask.ts'

const SET_UPS = fileURLToPath(new URL('production.yaml', import.meta.url))

const SET_UP = {
  source: required(text, 'Its repository on GitHub, and the commit.'),
  states: required(text, 'The state tree.'),
  pillar: defaulted(listOf(text), [], 'The pillar trees.'),
  mounts: defaulted(dict, new Dict(), 'Folders that it expects under /srv.'),
  config: defaulted(dict, new Dict(), 'Minion options.'),
  grains: defaulted(dict, new Dict(), 'The grains of every minion.'),
  minions: required(dict, 'More grains, by id.'),
  stand_ins: defaulted(dict, new Dict(), 'Contents by path.'),
  empty_states: defaulted(listOf(text), [], 'SLS names that it includes from other repositories.'),
  empty_pillar: defaulted(listOf(text), [], 'The same for pillar.'),
}

/** The question for each tree of production.yaml, by name. Each is checked out under that name in `folder`. */
export function productionTrees(folder: string, python: string): Map<string, Question> {
  const setUps = readAs(dict, loadYaml(readFileSync(SET_UPS, 'utf8'), SET_UPS), SET_UPS)
  return new Map(
    Array.from(setUps, ([key, written]): [string, Question] => {
      const name = str(key)
      const tree = bind({ name, params: SET_UP }, [], readAs(dict, written, name))
      const within = (path: string) => join(folder, name, path)
      const empty = (root: string, names: readonly string[]) =>
        names.map((sls) => [`${root}/${sls.replaceAll('.', '/')}.sls`, ''])
      const question: Question = {
        fileRoots: [within(tree.states)],
        pillarRoots: tree.pillar.map(within),
        mounts: Array.from(tree.mounts, ([mount, path]) => [str(mount), within(str(path))]),
        python,
        minions: Array.from(tree.minions, ([id, own]) => [str(id), tree.grains.copy().update(readAs(dict, own, name))]),
        scope: 'once-each',
        config: tree.config,
        standIns: Object.fromEntries([
          ...empty('salt', tree.empty_states),
          ...empty('pillar', tree.empty_pillar),
          ...Array.from(tree.stand_ins, (entry) => entry.map(str)),
        ]),
      }
      return [name, question]
    }),
  )
}
