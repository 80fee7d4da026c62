// The far end of python/brine_clients/link.py.

import { Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { BrineError, describeError } from '../../../shared/base/errors/brine-error.ts'
import { SALT_VERSION } from '../../../shared/base/version.ts'
import { dict, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { ClientService } from '../../api/agent.ts'
import { decodeLine, encodeLine, field } from './wire.ts'
import { aboutYaml } from './yaml-questions.ts'

/** Has a `value`, or an `error` whose code chooses the class of Python's exception. */
export async function replyToClient(message: Dict, answer: ClientService['answer']): Promise<Dict> {
  try {
    return Dict.of({ value: await answer(field(message, 'request', text), field(message, 'details', dict)) })
  } catch (error) {
    const code = error instanceof BrineError ? error.code : 'failed'
    return Dict.of({ error: Dict.of({ code, message: describeError(error) }) })
  }
}

/** Answers the script that started this process, on the socket that is its standard input, until that closes. */
export function serveScript(answerForRole: ClientService['answer']): void {
  async function answer(request: string, details: Dict): Promise<Value> {
    if (request === 'load_yaml' || request === 'dump_yaml') return aboutYaml(request, details)
    return request === 'version' ? [...SALT_VERSION] : answerForRole(request, details)
  }
  const socket = new Socket({ fd: 0 })
  const end = (): never => process.exit()
  createInterface({ input: socket })
    .on('line', async (line) => {
      const message = readAs(dict, decodeLine(line), 'a request')
      const number: Value = message.get('number') ?? null
      socket.write(encodeLine((await replyToClient(message, answer)).set('number', number)))
    })
    .on('error', end)
    .on('close', end)
}
