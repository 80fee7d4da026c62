import * as doctor from './doctor.ts'
import * as jobs from './jobs.ts'
import * as manage from './manage.ts'
import * as pillar from './pillar.ts'
import type { Runner } from './runner.ts'
import * as store from './store.ts'

const MODULES: readonly Readonly<Record<string, Runner>>[] = [doctor, jobs, manage, pillar, store]

export const RUNNERS: ReadonlyMap<string, Runner> = new Map(
  MODULES.flatMap((module) => Object.values(module)).map((runner) => [runner.name, runner]),
)
