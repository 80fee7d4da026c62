import { mergeTask, renderTask } from '../pillar/tasks.ts'

/** All that a worker can be asked to do. Only workers import this for more than its types. */
export const TASKS = {
  'pillar.render': renderTask,
  'pillar.merge': mergeTask,
}
