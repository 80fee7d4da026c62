import { BrineError } from '../../../shared/base/errors/brine-error.ts'
import { defaulted, optional, required } from '../../../shared/data/params/params.ts'
import { flag, text } from '../../../shared/data/params/types.ts'
import { defineFunction } from '../../api/function.ts'
import { hostFiles } from '../../files/backend.ts'
import { authority } from '../authority.ts'
import { draftRequest, signRequest } from '../drafts.ts'
import { encodeRequest, encodeRevocationList } from '../formats/documents.ts'
import * as keys from '../formats/keys.ts'
import { input } from '../inputs.ts'
import {
  CERTIFICATE_PARAMS,
  ISSUE_PARAMS,
  KEY_PARAMS,
  LIST_PARAMS,
  OBSOLETE_PARAM,
  OLDER,
  OLDER_KEY_PARAMS,
  PKCS12_COMPAT,
  PLAIN_ENCODING,
  REQUEST_PARAMS,
  settingsOf,
} from '../params.ts'
import { draftList, signList } from '../revocation.ts'
import { deliver, inputsOf, PATH, RAW } from './io.ts'

export const createPrivateKey = defineFunction({
  name: 'x509.create_private_key',
  summary: 'Make a private key.',
  params: { ...KEY_PARAMS, path: PATH, raw: RAW, ...OLDER_KEY_PARAMS },
  examples: ['brine-call x509.create_private_key algo=ec path=/etc/pki/www.key'],
  effect: 'writes',
  async run(args, context) {
    const key = await keys.generateKey(args.algo, args.bits ?? args.keysize)
    const data = keys.encodePrivateKey(key, args.encoding, args.passphrase, args.pkcs12_encryption_compat)
    return deliver(data, args, 'Private key', context)
  },
})

export const encodePrivateKey = defineFunction({
  name: 'x509.encode_private_key',
  summary: 'Give a private key in another encoding, or under another passphrase.',
  params: {
    private_key: required(input, 'The key.'),
    encoding: KEY_PARAMS.encoding,
    passphrase: KEY_PARAMS.passphrase,
    private_key_passphrase: optional(text, 'The passphrase that it has now.'),
    pkcs12_encryption_compat: PKCS12_COMPAT,
    raw: RAW,
  },
  effect: 'reads',
  run(args, context) {
    const key = inputsOf(context).privateKey(args.private_key, args.private_key_passphrase, 'private_key')
    const data = keys.encodePrivateKey(key, args.encoding, args.passphrase, args.pkcs12_encryption_compat)
    return deliver(data, args, 'Private key', context)
  },
})

export const createCertificate = defineFunction({
  name: 'x509.create_certificate',
  summary: 'Make a certificate, and sign it here or have another minion sign it.',
  params: {
    ...CERTIFICATE_PARAMS,
    path: PATH,
    overwrite: defaulted(flag, true, 'If false, does nothing where `path` exists.'),
    raw: RAW,
    ...ISSUE_PARAMS,
    kwargs: OLDER,
  },
  maxPositional: 10,
  examples: ['brine-call x509.create_certificate signing_private_key=/etc/pki/www.key CN=www.example.com'],
  effect: 'writes',
  async run(args, context) {
    if (args.path !== undefined && !args.overwrite && context.use(hostFiles).read.isFile(args.path))
      return `The file at ${args.path} exists and overwrite was set to false`
    const { read, write } = context.use(authority)
    const order = { ...args, settings: settingsOf(ISSUE_PARAMS, args, (message) => context.log.warning(message)) }
    const { certificate, draft } = await write.issue(order)
    return deliver(read.encode(certificate, order, draft), args, 'Certificate', context)
  },
})

export const encodeCertificate = defineFunction({
  name: 'x509.encode_certificate',
  summary: 'Give a certificate in another encoding, or with its chain.',
  params: {
    certificate: required(input, 'The certificate.'),
    encoding: CERTIFICATE_PARAMS.encoding,
    append_certs: CERTIFICATE_PARAMS.append_certs,
    private_key: optional(input, 'Its key, for `pkcs12`.'),
    private_key_passphrase: ISSUE_PARAMS.private_key_passphrase,
    pkcs12_passphrase: CERTIFICATE_PARAMS.pkcs12_passphrase,
    pkcs12_encryption_compat: PKCS12_COMPAT,
    pkcs12_friendlyname: CERTIFICATE_PARAMS.pkcs12_friendlyname,
    raw: RAW,
  },
  effect: 'reads',
  run(args, context) {
    const { read } = context.use(authority)
    const { private_key: key, private_key_passphrase: passphrase } = args
    if (key !== undefined && args.encoding !== 'pkcs12')
      throw new BrineError('invalid', 'only the encoding pkcs12 can hold a private key')
    const privateKey = key === undefined ? undefined : read.inputs.privateKey(key, passphrase, 'private_key')
    const data = read.encode(read.inputs.certificate(args.certificate, 'certificate'), args, { privateKey })
    return deliver(data, args, 'Certificate', context)
  },
})

const { private_key, private_key_passphrase, digest, ...REQUEST_CONTENTS } = REQUEST_PARAMS

export const createCsr = defineFunction({
  name: 'x509.create_csr',
  summary: 'Make a certificate signing request.',
  params: {
    private_key,
    private_key_passphrase,
    digest,
    encoding: PLAIN_ENCODING,
    path: PATH,
    raw: RAW,
    ...REQUEST_CONTENTS,
    kwargs: OLDER,
  },
  maxPositional: 6,
  examples: ['brine-call x509.create_csr /etc/pki/www.key CN=www.example.com'],
  effect: 'writes',
  run(args, context) {
    const settings = settingsOf(REQUEST_PARAMS, args, (message) => context.log.warning(message))
    const der = signRequest(draftRequest(settings, inputsOf(context)))
    return deliver(encodeRequest(der, args.encoding), args, 'CSR', context)
  },
})

export const encodeCsr = defineFunction({
  name: 'x509.encode_csr',
  summary: 'Give a certificate signing request in another encoding.',
  params: { csr: required(input, 'The request.'), encoding: PLAIN_ENCODING, raw: RAW },
  effect: 'reads',
  run: (args, context) =>
    deliver(encodeRequest(inputsOf(context).request(args.csr, 'csr').der, args.encoding), args, 'CSR', context),
})

export const createCrl = defineFunction({
  name: 'x509.create_crl',
  summary: 'Make a certificate revocation list.',
  params: { ...LIST_PARAMS, path: PATH, raw: RAW, text: OBSOLETE_PARAM },
  effect: 'writes',
  run(args, context) {
    if (args.extensions?.get('cRLNumber') === 'auto')
      throw new BrineError('invalid', "only the state x509.crl_managed can count a cRLNumber of 'auto'")
    const der = signList(
      draftList(args, inputsOf(context), { step: 1n, warn: (message) => context.log.warning(message) }),
      args,
    )
    return deliver(encodeRevocationList(der, args.encoding), args, 'CRL', context)
  },
})

export const encodeCrl = defineFunction({
  name: 'x509.encode_crl',
  summary: 'Give a certificate revocation list in another encoding.',
  params: { crl: required(input, 'The list.'), encoding: PLAIN_ENCODING, raw: RAW },
  effect: 'reads',
  run(args, context) {
    const { der } = inputsOf(context).revocationList(args.crl, 'crl')
    return deliver(encodeRevocationList(der, args.encoding), args, 'CRL', context)
  },
})
