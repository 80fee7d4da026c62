import { required } from '../../../shared/data/params/params.ts'
import { integer, text } from '../../../shared/data/params/types.ts'

export const GROUP = { name: required(text, 'The name of the group, such as `editor`.') }
export const CHOICE = { ...GROUP, path: required(text, 'The file that the link can point to.') }
export const REGISTRATION = {
  ...GROUP,
  link: required(text, 'The generic path, such as /usr/bin/editor.'),
  path: CHOICE.path,
  priority: required(integer, 'In automatic mode, the highest wins.'),
}
