import { SDB_PARAMS, Sdb } from '../../../modules/secrets/sdb/database.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import { giveData } from '../results.ts'
import { acting, defineRunner, type RunnerContext } from '../runner.ts'

const { uri, value, length, chars } = SDB_PARAMS

async function withSdb(context: RunnerContext, work: (sdb: Sdb) => Promise<Value>): Promise<Value> {
  const { secrets, log, config } = acting(context)
  const real = await work(Sdb.own({ opts: config.opts, log, noteSecret: (secret) => secrets.add([secret]) }))
  return giveData(real, secrets, context)
}

export const get = defineRunner({
  name: 'sdb.get',
  summary: "Show the value that an `sdb://` URL stands for, with the master's profiles and credentials.",
  params: { uri },
  run: (args, context) => withSdb(context, (sdb) => sdb.get(args.uri)),
})

export const set = defineRunner({
  name: 'sdb.set',
  summary: 'Store a value under an `sdb://` URL.',
  params: { uri, value },
  run: (args, context) => withSdb(context, (sdb) => sdb.set(args.uri, args.value)),
})

export const remove = defineRunner({
  name: 'sdb.delete',
  summary: 'Delete the value under an `sdb://` URL. No built-in driver can.',
  params: { uri },
  run: (args, context) => withSdb(context, (sdb) => sdb.delete(args.uri)),
})

export const getOrSetHash = defineRunner({
  name: 'sdb.get_or_set_hash',
  summary: 'Show the value under an `sdb://` URL, after storing a random one if there is none.',
  params: { uri, length, chars },
  run: (args, context) => withSdb(context, (sdb) => sdb.getOrSetRandom(args.uri, args.length, args.chars)),
})
