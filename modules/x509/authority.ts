import { join } from 'node:path'
import { remember } from '../../shared/base/collections/remember.ts'
import { BrineError, hasCode } from '../../shared/base/errors/brine-error.ts'
import type { Args } from '../../shared/data/params/params.ts'
import { dict, readAs } from '../../shared/data/params/types.ts'
import { Dict } from '../../shared/data/values/dict.ts'
import { str } from '../../shared/data/values/repr.ts'
import { asItems, type Value } from '../../shared/data/values/value.ts'
import { defineBackend } from '../api/backend.ts'
import type { Context } from '../api/context.ts'
import { hostFiles } from '../files/backend.ts'
import { type CertificateDraft, draftCertificate, signCertificate } from './drafts.ts'
import {
  type Bundle,
  checkEncoding,
  decodeCertificate,
  encodeBundle,
  type IssuedCertificate,
} from './formats/documents.ts'
import { isSameKey, publicDer } from './formats/keys.ts'
import { attributesOf } from './formats/names.ts'
import { toPem } from './formats/pem.ts'
import { isSignedBy } from './formats/signatures.ts'
import { Inputs } from './inputs.ts'
import type { CERTIFICATE_PARAMS } from './params.ts'
import { applyPolicy, ownPolicy, PEER_TIMEOUT_MS, remotePart } from './policies.ts'

/** A certificate that is wanted: who signs it, how it is written, and its `ISSUE_PARAMS`. */
export interface Order extends Args<typeof CERTIFICATE_PARAMS> {
  readonly settings: Dict
}

/** Finds out what a certificate would be, whether this minion signs it or another does. */
class AuthorityReader {
  readonly inputs: Inputs
  /** A run with many certificates asks their signer once. */
  readonly #remotePolicies = new Map<string, Promise<Dict>>()

  constructor(private readonly context: Context) {
    this.inputs = new Inputs(context.use(hostFiles).read)
  }

  /** Another minion's comes without its key, and with its certificate as PEM. */
  async policy(name: string, server: string | undefined): Promise<Dict | undefined> {
    if (server === undefined) return ownPolicy(name, this.context)
    const policy = await remember(this.#remotePolicies, `${server}\0${name}`, () =>
      this.#fetchPolicy(name, server).catch((error: unknown) => {
        // A state with `retry` is to ask again.
        this.#remotePolicies.delete(`${server}\0${name}`)
        throw error
      }),
    )
    return policy.copy()
  }

  /** `serial` is that of the certificate with which the draft will be compared. */
  async draft(order: Order, serial?: bigint): Promise<CertificateDraft> {
    const { ca_server: server, signing_policy: name, settings, encoding } = order
    if (server !== undefined && name === undefined) throw new BrineError('invalid', 'ca_server needs a signing_policy')
    const policy = name === undefined ? new Dict() : await this.policy(name, server)
    const applied = applyPolicy(policy ?? new Dict(), settings)
    if (policy === undefined && !applied.has('signing_private_key'))
      throw new BrineError('invalid', `this minion has no signing policy '${name}' in x509_signing_policies`)
    const draft = draftCertificate(applied, this.inputs, { isRemote: server !== undefined, serial })
    checkEncoding({ encoding, chain: this.chain(order) }, draft.publicKey, draft.privateKey)
    return draft
  }

  chain({ append_certs = [] }: Pick<Order, 'append_certs'>): IssuedCertificate[] {
    return append_certs.map((each) => this.inputs.certificate(each, 'append_certs'))
  }

  /** The file that holds this certificate as it was ordered. */
  encode(
    certificate: IssuedCertificate,
    order: Omit<Order, 'ca_server' | 'signing_policy' | 'settings'>,
    { privateKey }: Pick<CertificateDraft, 'privateKey'>,
  ): Buffer {
    const bundle: Bundle = {
      certificate,
      chain: this.chain(order),
      encoding: order.encoding,
      friendlyName: order.pkcs12_friendlyname,
    }
    return encodeBundle(bundle, {
      privateKey,
      passphrase: order.pkcs12_passphrase,
      compatible: order.pkcs12_encryption_compat,
    })
  }

  async #fetchPolicy(name: string, server: string): Promise<Dict> {
    const answer = await askSigner(this.context, server, [name, new Dict(), true])
    // Paths in it are the signer's, and mean nothing here. A None still overrides what was asked for.
    const sent = readAs(dict, answer, `the signing policy of ${server}`)
    const policy = remotePart(sent)
    for (const [key, value] of sent) if (value === null) policy.set(key, value)
    const certificate = sent.get('signing_cert')
    if (certificate instanceof Uint8Array)
      policy.set('signing_cert', String(toPem('CERTIFICATE', Buffer.from(certificate))))
    return policy
  }
}

class AuthorityWriter {
  constructor(
    private readonly context: Context,
    private readonly read: AuthorityReader,
  ) {}

  async issue(order: Order): Promise<{ certificate: IssuedCertificate; draft: CertificateDraft }> {
    const { ca_server: server, signing_policy: name = '' } = order
    const draft = await this.read.draft(order)
    if (server === undefined) {
      if (name !== '' && (await this.read.policy(name, server)) === undefined)
        this.context.log.warning(
          `there is no signing policy '${name}', so the certificate has only what its arguments say`,
        )
      return { certificate: await this.sign(draft), draft }
    }
    const request = remotePart(
      order.settings.copy().update(Dict.of({ public_key: publicDer(draft.publicKey), csr: draft.request?.der })),
    )
    const answer = await askSigner(this.context, server, [name, request, false])
    const certificate = answer instanceof Uint8Array ? decodeCertificate(Buffer.from(answer)) : undefined
    if (!certificate || !isSameKey(certificate.publicKey, draft.publicKey) || !isSignedBy(certificate, draft.issuerKey))
      throw new BrineError(
        'failed',
        `${server} did not answer with a certificate for this key, signed as its policy says`,
      )
    return { certificate, draft }
  }

  /** With this host's key. */
  async sign(draft: CertificateDraft): Promise<IssuedCertificate> {
    const certificate = draft.signingKey && decodeCertificate(signCertificate(draft, draft.signingKey))
    if (certificate === undefined) throw new BrineError('failed', 'the certificate could not be made')
    const { copypath, prepend_cn } = draft.args
    if (copypath === undefined) return certificate
    // Another minion may have chosen the common name.
    const prefix = prepend_cn
      ? attributesOf(certificate.subject)
          .CN?.replace(/[/\p{Cc}]/gu, '_')
          .concat('-')
      : undefined
    const path = join(copypath, `${prefix ?? ''}${certificate.serial.toString(16)}.crt`)
    await this.context.use(hostFiles).write.replace(path, toPem('CERTIFICATE', certificate.der), { mode: 0o600 })
    return certificate
  }
}

export const authority = defineBackend((context) => {
  const read = new AuthorityReader(context)
  return { read, write: new AuthorityWriter(context, read) }
})

/** The arguments and the answer have the form of Salt's `x509_v2`, so either side may be a Salt minion. */
async function askSigner(context: Context, server: string, positional: Value[]): Promise<Value> {
  const call = { fun: 'x509.sign_remote_certificate', positional, named: new Dict() }
  const results = await context.peer
    .publish(call, { target: server, targetType: 'glob' }, PEER_TIMEOUT_MS)
    .catch((error: unknown) => {
      throw hasCode(error, 'denied')
        ? new BrineError('denied', `the master refused to ask ${server}: ${error.message}`)
        : error
    })
  if (results.size === 0) throw new BrineError('failed', `the ca_server ${server} matches no minion`)
  const answer = [...results.values()].find((result) => result !== undefined)?.value
  if (answer === undefined) throw new BrineError('failed', `the ca_server ${server} did not answer in time`)
  if (!(answer instanceof Dict) || !answer.has('data')) {
    const said = typeof answer === 'string' ? `: ${answer}` : ''
    throw new BrineError('failed', `${server} cannot sign. A Salt minion needs the feature x509_v2 for it${said}`)
  }
  const errors = asItems(answer.get('errors') ?? [])
  if (errors.length > 0) throw new BrineError('failed', `${server} refused to sign: ${errors.map(str).join('; ')}`)
  return answer.get('data') ?? null
}
