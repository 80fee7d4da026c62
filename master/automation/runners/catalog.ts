import type { Runner } from '../runner.ts'
import * as api from './api.ts'
import * as cache from './cache.ts'
import * as cluster from './cluster.ts'
import * as config from './config.ts'
import * as doctor from './doctor.ts'
import * as drift from './drift.ts'
import * as event from './event.ts'
import * as fileserver from './fileserver.ts'
import * as gitPillar from './git-pillar.ts'
import * as jobs from './jobs.ts'
import * as manage from './manage.ts'
import * as migrate from './migrate.ts'
import * as mine from './mine.ts'
import * as pillar from './pillar.ts'
import * as presence from './presence.ts'
import * as reactor from './reactor.ts'
import * as salt from './salt.ts'
import * as saltutil from './saltutil.ts'
import * as sdb from './sdb.ts'
import * as state from './state.ts'
import * as store from './store.ts'
import * as survey from './survey.ts'
import * as test from './test.ts'
import * as vault from './vault.ts'

const MODULES: readonly Readonly<Record<string, Runner>>[] = [
  api,
  cache,
  cluster,
  config,
  doctor,
  drift,
  event,
  fileserver,
  gitPillar,
  jobs,
  manage,
  migrate,
  mine,
  pillar,
  presence,
  reactor,
  salt,
  saltutil,
  sdb,
  state,
  store,
  survey,
  test,
  vault,
]

/** In the order of their names, which is how they are documented. */
export const RUNNERS: ReadonlyMap<string, Runner> = new Map(
  MODULES.flatMap((module) => Object.values(module))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((runner) => [runner.name, runner]),
)
