import { required } from '../../../shared/data/params/params.ts'
import { text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { python } from './backend.ts'
import { VIRTUALENV } from './params.ts'

export const create = defineFunction({
  name: 'virtualenv.create',
  summary: 'Make a virtual environment for Python.',
  effect: 'writes',
  params: { path: required(text, 'Its folder.'), ...VIRTUALENV },
  maxPositional: 2,
  unsupported: ['pip', 'symlinks', 'upgrade'],
  async run(args, context) {
    return { retcode: 0, stdout: (await context.use(python).write.createVirtualenv(args.path, args)).trimEnd() }
  },
})
