import { expect, test } from 'vitest'
import { parseResults } from '../../../../modules/databases/mysql/backend.ts'
import { covers, heldOn, parsePrivileges } from '../../../../modules/databases/mysql/grants.ts'
import { saveUser } from '../../../../modules/databases/mysql/users.ts'
import { parseCopy } from '../../../../modules/databases/postgres/backend.ts'
import { matchesStored, storedForm } from '../../../../modules/databases/postgres/passwords.ts'
import { literal } from '../../../../modules/databases/postgres/quote.ts'

const plain = (rows) => rows.map((row) => Object.fromEntries(row))

test('COPY tells NULL from empty text, and keeps line breaks', () => {
  expect(plain(parseCopy('a,b\n,""\n"x,""y""\n",z\n'))).toEqual([
    { a: null, b: '' },
    { a: 'x,"y"\n', b: 'z' },
  ])
  expect(plain(parseCopy('a\n\n'))).toEqual([{ a: null }])
})

test('a NUL never reaches a client', () => {
  expect(() => literal("a\0'")).toThrow('NUL')
})

test("PostgreSQL's password hashes", () => {
  expect(storedForm('postgres', 'postgres', 'md5')).toBe('md53175bce1d3201d16594cebf9d7eb3f9d')
  const stored = storedForm('app', 'secret', 'scram-sha-256')
  expect(['secret', stored, 'other'].map((password) => matchesStored('app', password, stored))).toEqual([
    true,
    true,
    false,
  ])
  expect(storedForm('app', stored, 'md5')).toBe(stored)
})

test("the MySQL client's XML", () => {
  const results = parseResults(`<?xml version="1.0"?>
<resultset statement="SELECT 1 &lt;row&gt;" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
  <row>
	<field name="a&amp;b">&lt;row&gt;&amp;lt;
</field>
	<field name="none" xsi:nil="true" />
  </row>
</resultset>
<resultset statement="SELECT 1 WHERE 0"></resultset>`)
  expect(results.map(plain)).toEqual([[{ 'a&b': '<row>&lt;\n', none: null }], []])
})

test('privileges are spelled one way, and can hold no other SQL', () => {
  expect(parsePrivileges('all')).toEqual(['ALL PRIVILEGES'])
  expect(parsePrivileges('lock  tables,select (`Id`, b)')).toEqual(['LOCK TABLES', 'SELECT (`id`)', 'SELECT (`b`)'])
  for (const bad of ['select; drop database x', 'all on x to y', ''])
    expect(() => parsePrivileges(bad)).toThrow('is not a privilege')
})

test('MySQL 8 spells out a global ALL', () => {
  const held = (privileges) =>
    heldOn([`GRANT ${privileges} ON *.* TO \`app\`@\`%\``], { database: '*.*', escape: true })
  const all = 'SELECT, SHUTDOWN, FILE, SUPER, EVENT, TRIGGER, CREATE TABLESPACE, CREATE ROLE, DROP ROLE'
  expect([all, 'SELECT, SUPER'].map((privileges) => covers(held(privileges), 'ALL PRIVILEGES'))).toEqual([true, false])
})

test("MySQL 8's own syntax for users", async () => {
  const server = async () => [new Map([['version', '8.0.36']])]
  const create = (credentials) => saveUser(server, 'CREATE', 'app', '%', credentials)
  expect(await create({ unix_socket: true })).toEqual(["CREATE USER 'app'@'%' IDENTIFIED WITH auth_socket"])
  expect(await create({ password: "it's", auth_plugin: 'caching_sha2_password' })).toEqual([
    "CREATE USER 'app'@'%' IDENTIFIED WITH `caching_sha2_password` BY 'it''s'",
  ])
})
