import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Attribute, Change, Client } from 'ldapts'
import { afterAll, beforeAll } from 'vitest'
import { freePortPair } from '../../scripts/fleet/ports.ts'
import { until } from '../../scripts/fleet/processes.ts'
import { selfSigned } from './certificates.ts'

/** Where `.ci/install-tools` unpacks Debian's slapd, or else where installing it puts it. */
const ROOT = existsSync('/opt/brine-slapd') ? '/opt/brine-slapd' : '/'
export const BASE = 'dc=example,dc=com'
const ADMIN = `cn=admin,${BASE}`

export const passwordOf = (name: string) => `the password of ${name}`
export const dnOf = (name: string) => `uid=${name.replace(/[,+=\\]/g, '\\$&')},ou=People,${BASE}`

/** Like Active Directory, it takes a name with no password for an anonymous bind. It has that one's and FreeIPA's attributes. */
function configuration(folder: string, { cert, key }) {
  const text = 'EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15'
  const attributes = ['sAMAccountName', 'userAccountControl', 'nsAccountLock', 'memberOf']
  return `
${['core', 'cosine', 'nis', 'inetorgperson'].map((name) => `include ${ROOT}/etc/ldap/schema/${name}.schema`).join('\n')}
${attributes.map((name, index) => `attributetype ( 1.3.6.1.4.1.32473.${index} NAME '${name}' ${text} )`).join('\n')}
modulepath ${ROOT}/usr/lib/ldap
moduleload back_mdb
allow bind_anon_dn
TLSCertificateFile ${cert}
TLSCertificateKeyFile ${key}
database mdb
directory ${folder}/data
dbnosync
suffix "${BASE}"
rootdn "${ADMIN}"
rootpw admin-secret
access to attrs=userPassword by anonymous auth
access to dn.subtree="ou=Groups,${BASE}" by users read
access to * by * read
`
}

/** A real slapd on loopback, for all the tests of a file. Users are in `ou=People`, and POSIX groups in `ou=Groups`. */
export async function shareDirectory() {
  const [port, tlsPort] = [await freePortPair(), await freePortPair()]
  const folder = mkdtempSync(join(tmpdir(), 'brine-'))
  const certificate = selfSigned(folder)
  const url = `ldap://127.0.0.1:${port}`
  const groups = new Set<string>()
  let slapd: ChildProcess
  let log = ''

  async function asAdmin(work: (client: Client) => Promise<unknown>) {
    const client = new Client({ url })
    try {
      await client.bind(ADMIN, 'admin-secret')
      await work(client)
    } finally {
      await client.unbind()
    }
  }

  async function start() {
    const libraries = readdirSync(join(ROOT, 'usr/lib')).filter((name) => name.includes('-linux-'))
    const args = ['-d', 'stats', '-f', join(folder, 'slapd.conf'), '-h', `${url} ldaps://127.0.0.1:${tlsPort}`]
    const env = { LD_LIBRARY_PATH: libraries.map((name) => join(ROOT, 'usr/lib', name)).join(':') }
    slapd = spawn(join(ROOT, 'usr/sbin/slapd'), args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
    slapd.stderr.on('data', (chunk) => {
      log += chunk
    })
    await once(slapd, 'spawn')
    await until('slapd to answer', () => {
      if (slapd.exitCode !== null) throw new Error(`slapd ended:\n${log}`)
      return asAdmin(async () => {}).then(
        () => true,
        () => false,
      )
    })
  }

  async function stop() {
    if (slapd?.kill('SIGKILL')) await once(slapd, 'exit')
  }

  const add = (dn: string, attributes) => asAdmin((client) => client.add(dn, attributes))
  const change = (dn: string, operation, type: string, value: string) =>
    asAdmin((client) =>
      client.modify(dn, new Change({ operation, modification: new Attribute({ type, values: [value] }) })),
    )

  async function joinGroup(name: string, group: string) {
    const dn = `cn=${group},ou=Groups,${BASE}`
    if (!groups.has(group)) await add(dn, { objectClass: 'posixGroup', gidNumber: String(groups.add(group).size) })
    await change(dn, 'add', 'memberUid', name)
  }

  async function addUser(name: string, memberOf: string[] = [], more = {}) {
    const objectClass = ['inetOrgPerson', 'extensibleObject']
    await add(dnOf(name), { objectClass, cn: name, sn: name, userPassword: passwordOf(name), ...more })
    for (const group of memberOf) await joinGroup(name, group)
  }

  beforeAll(async () => {
    mkdirSync(join(folder, 'data'))
    writeFileSync(join(folder, 'slapd.conf'), configuration(folder, certificate))
    await start()
    await add(BASE, { objectClass: ['dcObject', 'organization'], o: 'Example' })
    for (const ou of ['People', 'Groups']) await add(`ou=${ou},${BASE}`, { objectClass: 'organizationalUnit' })
    await addUser('reader')
  })
  afterAll(async () => {
    await stop()
    rmSync(folder, { recursive: true, force: true })
  })

  return {
    ...{ port, tlsPort, certificate, start, stop, add, change, addUser, joinGroup },
    leaveGroup: (name: string, group: string) => change(`cn=${group},ou=Groups,${BASE}`, 'delete', 'memberUid', name),
    remove: (dn: string) => asAdmin((client) => client.del(dn)),
    log: () => log,
    /** A master's options for it, with an account to search with. */
    settings: {
      'auth.ldap.server': '127.0.0.1',
      'auth.ldap.port': port,
      'auth.ldap.basedn': BASE,
      'auth.ldap.binddn': dnOf('reader'),
      'auth.ldap.bindpw': passwordOf('reader'),
      'auth.ldap.filter': 'uid={{ username }}',
    },
  }
}
