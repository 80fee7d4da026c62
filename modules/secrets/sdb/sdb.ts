import { defaulted } from '../../../shared/data/params/params.ts'
import { flag } from '../../../shared/data/params/types.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { vault } from '../vault/backend.ts'
import { SDB_PARAMS, Sdb } from './database.ts'

const { uri, value, length, chars } = SDB_PARAMS

function sdbOf(context: Context): Sdb {
  const { opts, log, noteSecret } = context.environment
  return new Sdb({ opts, log, noteSecret, pillar: () => context.pillar(), vault: () => context.use(vault).write })
}

export const get = defineFunction({
  name: 'sdb.get',
  summary: 'Gives the value that an `sdb://` URL stands for, or None if there is none.',
  examples: ["{{ salt['sdb.get']('sdb://vault/secret/db/password') }}"],
  effect: 'reads',
  params: { uri, strict: defaulted(flag, false, 'Fails for anything but such a URL, rather than give it back.') },
  run: (args, context) => sdbOf(context).get(args.uri, args.strict),
})

export const set = defineFunction({
  name: 'sdb.set',
  summary: 'Stores a value under an `sdb://` URL.',
  effect: 'writes',
  params: { uri, value },
  run: (args, context) => sdbOf(context).set(args.uri, args.value),
})

export const remove = defineFunction({
  name: 'sdb.delete',
  summary: 'Deletes the value under an `sdb://` URL. No built-in driver can.',
  effect: 'writes',
  params: { uri },
  run: (args, context) => sdbOf(context).delete(args.uri),
})

export const getOrSetHash = defineFunction({
  name: 'sdb.get_or_set_hash',
  summary: 'Gives the value under an `sdb://` URL, after storing a random one if there is none.',
  effect: 'writes',
  params: { uri, length, chars },
  run: (args, context) => sdbOf(context).getOrSetRandom(args.uri, args.length, args.chars),
})
