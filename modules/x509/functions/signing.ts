import { BrineError, describeError, isExpected } from '../../../shared/base/errors/brine-error.ts'
import { type Args, defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { dict, either, flag, readAs, text } from '../../../shared/data/params/types.ts'
import { Dict } from '../../../shared/data/values/dict.ts'
import type { Value } from '../../../shared/data/values/value.ts'
import type { Context } from '../../api/context.ts'
import { defineFunction } from '../../api/function.ts'
import { authority } from '../authority.ts'
import { draftCertificate } from '../drafts.ts'
import { input } from '../inputs.ts'
import { applyPolicy, isPermitted, ownPolicy, remotePart } from '../policies.ts'

export const getSigningPolicy = defineFunction({
  name: 'x509.get_signing_policy',
  summary: 'Give a signing policy of this minion, or without its key, of another.',
  params: { signing_policy: required(text, 'Its name.'), ca_server: optional(text, 'The minion that has it.') },
  effect: 'reads',
  run: async (args, context) => (await context.use(authority).read.policy(args.signing_policy, args.ca_server)) ?? {},
})

const PARAMS = {
  signing_policy: required(either(text, dict), 'The name of the policy.'),
  kwargs: defaulted(dict, new Dict(), 'What the certificate is to say, and its `public_key` or `csr`.'),
  get_signing_policy_only: defaulted(flag, false, 'Gives the policy, without its key, and signs nothing.'),
  __pub_id: optional(text, 'The minion that is calling. The master sets it.'),
}

export const signRemoteCertificate = defineFunction({
  name: 'x509.sign_remote_certificate',
  summary:
    "Sign another minion's certificate under a policy. `ca_server` calls this, and the master's `peer` must allow it.",
  params: PARAMS,
  effect: 'writes',
  async run(args, context) {
    if (args.signing_policy instanceof Dict)
      throw new BrineError('unsupported', 'a Salt minion needs the feature x509_v2 to have Brine sign for it')
    try {
      return { data: await answer(args.signing_policy, args, context), errors: [] }
    } catch (error) {
      if (!isExpected(error)) throw error
      context.fail()
      const reason = describeError(error)
      return { data: null, errors: [context.environment.secrets?.maskText(reason) ?? reason] }
    }
  },
})

async function answer(name: string, args: Args<typeof PARAMS>, context: Context): Promise<Value> {
  const { read, write } = context.use(authority)
  const policy = await ownPolicy(name, context)
  if (policy === undefined) throw new BrineError('not_found', `there is no signing policy '${name}'`)
  if (policy.has('minions')) {
    const minions = readAs(text, policy.get('minions') ?? null, `'minions' of the policy '${name}'`)
    if (args.__pub_id === undefined) throw new BrineError('denied', `the policy '${name}' is only for peer calls`)
    if (!(await isPermitted(minions, args.__pub_id, context)))
      throw new BrineError('denied', `${args.__pub_id} is not permitted to use the signing policy '${name}'`)
  }
  const signingCert = readAs(input, policy.get('signing_cert') ?? null, `'signing_cert' of the policy '${name}'`)
  if (args.get_signing_policy_only) {
    const shown = new Dict([...policy].filter(([key]) => !/^minions$|private_key|passphrase/.test(String(key))))
    return shown.set('signing_cert', read.inputs.certificate(signingCert, 'signing_cert').der)
  }
  const certificate = await write.sign(draftCertificate(applyPolicy(policy, remotePart(args.kwargs)), read.inputs))
  context.log.info(
    `signed certificate ${certificate.serial.toString(16)} for ${args.__pub_id ?? 'an operator'} under '${name}'`,
  )
  return certificate.der
}
