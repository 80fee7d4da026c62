import * as doctor from './doctor.ts'
import * as drift from './drift.ts'
import * as fileserver from './fileserver.ts'
import * as jobControl from './job-control.ts'
import * as jobs from './jobs.ts'
import * as manage from './manage.ts'
import * as pillar from './pillar.ts'
import type { Runner } from './runner.ts'
import * as store from './store.ts'

const MODULES: readonly Readonly<Record<string, Runner>>[] = [
  doctor,
  drift,
  fileserver,
  jobControl,
  jobs,
  manage,
  pillar,
  store,
]

export const RUNNERS: ReadonlyMap<string, Runner> = new Map(
  MODULES.flatMap((module) => Object.values(module)).map((runner) => [runner.name, runner]),
)
