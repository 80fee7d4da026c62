import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratch } from '../../support/scratch.ts'
import { syncedMinion } from '../../support/synced.ts'

/** Each expression, with what it gives under Salt 3006. */
const CASES = [
  ["u.path.join('/a', '/b/', '../c')", "'/a/c'"],
  ["u.path.which_bin(['no-such-program', '/bin/sh'])", "'/bin/sh'"],
  ["u.path.which('no-such-program')", 'None'],
  ['[u.platform.is_linux(), u.platform.is_windows(), u.platform.is_proxy()]', '[True, False, False]'],
  [
    "[u.files.normalize_mode(mode) for mode in (644, '0o755', '\"2775\"', 0, None)]",
    "['0644', '0755', '2775', '0000', None]",
  ],
  ["u.json.dumps({'é': [1.0, None]})", '\'{"é": [1.0, null]}\''],
  ['u.json.loads(\'{"a": 1}\')', "{'a': 1}"],
  ["u.yaml.safe_load(b'a: [on, 1.5, ~]')", "{'a': [True, 1.5, None]}"],
  ["u.yaml.safe_dump({'b': [1], 'a': 'é'}, default_flow_style=False)", "'a: é\\nb:\\n- 1\\n'"],
  ["u.yaml.safe_dump({'b': [1], 'a': {'c': 1}})", "'a: {c: 1}\\nb: [1]\\n'"],
  [
    "[u.stringutils.to_bytes('é'), u.stringutils.to_unicode(b'a'), u.stringutils.to_str(bytearray(b'a'))]",
    "[b'\\xc3\\xa9', 'a', 'a']",
  ],
  ["[u.stringutils.to_num(text) for text in ('1', '1.5', 'x')]", "[1, 1.5, 'x']"],
  ['[u.stringutils.dequote(text) for text in (\'"a"\', "\'a\\"", \'a\')]', "['a', '\\'a\"', 'a']"],
  [
    "[u.data.traverse_dict_and_list({'a': [{'b': 1}, 5], 80: 2}, key, '-') for key in ('a:b', 'a:1', 'a:9', '80', 'a:b:c', 'x')]",
    "[1, 5, '-', 2, '-', '-']",
  ],
  [
    "[u.data.is_true(value) for value in ('True', 'yes', '1', '0', -1, 0.5, '0.5', [0], None)]",
    '[True, False, True, False, False, False, True, True, False]',
  ],
  [
    "[u.data.is_dictlist([{'a': 1}]), u.data.is_dictlist([{}]), u.data.is_list(()), u.data.exactly_one([0, 'a'])]",
    '[True, False, False, True]',
  ],
  [
    "[u.data.repack_dictlist(['a', {'b': 1}]), u.data.repack_dictlist([{'a': 1, 'b': 2}])]",
    "[{'a': None, 'b': 1}, {}]",
  ],
  [
    "u.json.dumps(u.data.compare_dicts({'a': 1, 'b': 2, 'c': 3}, {'b': 2, 'c': 4, 'd': 5}), sort_keys=True)",
    `'{"a": {"new": "", "old": 1}, "c": {"new": 4, "old": 3}, "d": {"new": 5, "old": ""}}'`,
  ],
  ['u.data.compare_lists([1, 2], [2, 3])', "{'new': [3], 'old': [1]}"],
  ["[u.data.decode({b'a': (b'b', 1)}), u.data.encode(['a'])]", "[{'a': ['b', 1]}, [b'a']]"],
  [
    "u.dictupdate.update({'a': {'b': [1], 'c': 1}}, {'a': {'b': [1, 2]}}, merge_lists=True)",
    "{'a': {'b': [1, 2], 'c': 1}}",
  ],
  ["u.dictupdate.update({'a': {'b': 1}}, {'a': {'c': 2}}, recursive_update=False)", "{'a': {'c': 2}}"],
  ["u.dictupdate.merge({'a': {'b': 1}}, {'a': {'c': 2}})", "{'a': {'b': 1, 'c': 2}}"],
  ["u.dictupdate.merge_recurse({'a': {'b': [1]}}, {'a': {'b': [2]}})", "{'a': {'b': [2]}}"],
  ["u.dictupdate.set_dict_key_value({'a': 1}, 'a:b', 2)", "{'a': {'b': 2}}"],
  [
    "[getattr(u.dictdiffer.diff({'a': 1, 'b': 2, 'c': 3}, {'b': 2, 'c': 4, 'd': 5}), name)() for name in ('added', 'removed', 'changed', 'unchanged')]",
    "[{'a'}, {'d'}, {'c'}, {'b'}]",
  ],
  [
    "u.dictdiffer.deep_diff({'a': {'b': 1, 'c': 1}, 'i': 1}, {'a': {'b': 1, 'c': 2}, 'n': 1}, ['i'])",
    "{'old': {'a': {'c': 1}}, 'new': {'a': {'c': 2}, 'n': 1}}",
  ],
  [
    "[u.args.clean_kwargs(__pub_jid=1, a=2), u.args.shlex_split('a \"b c\"'), u.args.split_input('a, b')]",
    "[{'a': 2}, ['a', 'b c'], ['a', 'b']]",
  ],
  ['list(u.odict.OrderedDict(b=1, a=2))', "['b', 'a']"],
  [
    "[u.hashutils.md5_digest('a'), u.hashutils.sha1_digest('a'), u.hashutils.sha256_digest('a')[:8], u.hashutils.sha512_digest('a')[:8], u.hashutils.get_hash('/dev/null', 'md5')]",
    "['0cc175b9c0f1b6a831c399e269772661', '86f7e437faa5a7fce15d1ddcb9eaeaea377667b8', 'ca978112', '1f40fc92', 'd41d8cd98f00b204e9800998ecf8427e']",
  ],
  [
    "[u.hashutils.base64_b64encode('é'), u.hashutils.base64_b64decode('w6k='), u.hashutils.base64_b64decode('/w==')]",
    "['w6k=', 'é', b'\\xff']",
  ],
  [
    "[u.versions.version_cmp(*pair) for pair in (('1.10', '1.9'), ('1.0', '1.0.0'), ('1.0a', '1.0.1'), ('2', '2'), ('1.0-1', '1.0.1'))]",
    '[1, -1, 1, 0, -1]',
  ],
  ["[u.versions.compare('1.2', oper, '1.10') for oper in ('<', '>=', '!=', '?')]", '[True, False, True, False]'],
  ["u.versions.LooseVersion('1.10') > '1.9'", 'True'],
  ["u.functools.alias_function(lambda a: a, 'other').__name__", "'other'"],
  ['(lambda f: f([1]) is f([1]))(u.decorators.memoize(lambda a: object()))', 'True'],
  ["u.decorators.path.which('sh')(lambda: 1)()", '1'],
  ["str(salt._compat.ipaddress.ip_address('::1'))", "'::1'"],
  [
    "[issubclass(salt.exceptions.VMwareFileNotFoundError, salt.exceptions.CommandExecutionError), salt.exceptions.SaltSystemExit(3, 'no').code, salt.exceptions.SaltRenderError('no').error]",
    "[True, 'no', 'no']",
  ],
  ["[salt.serializers.json.serialize({'é': [1]}), salt.serializers.json.deserialize(b'[1]')]", '[\'{"é": [1]}\', [1]]'],
  [
    "[salt.serializers.yaml.serialize(value) for value in ({'b': [1], 'a': 'é'}, 'x', [])]",
    "['a: \"\\\\xE9\"\\nb: [1]', 'x', '[]']",
  ],
  ["salt.serializers.yaml.deserialize('a: [1, on]')", "{'a': [1, True]}"],
  ["salt.serializers.python.serialize({'b': (1,), 2: None})", "\"{'2': None, 'b': [1]}\""],
  [
    "[salt.serializers.configparser.serialize({'s': {'a': 1}}), salt.serializers.configparser.deserialize('[s]\\nA = 1')]",
    "['[s]\\na = 1\\n\\n', {'s': {'a': '1'}}]",
  ],
  [
    "[salt.serializers.keyvalue.serialize({'a': 'b c', 'd': 'e'}, quoting=True), salt.serializers.keyvalue.deserialize('a=\"b=c\"', quoting=False)]",
    "[\"a='b c'\\nd=e\", {'a': 'b=c'}]",
  ],
  [
    "[[check(text) for text in ('10.0.0.1', '::1', '10.0.0.0/8', '10.0.0.1/8', 'x')] for check in (u.network.is_ip, u.network.is_ipv4, u.network.is_ipv6, u.network.is_subnet, u.network.is_loopback)]",
    '[[True, True, False, False, False], [True, False, False, False, False], [False, True, False, False, False], [False, False, True, False, False], [False, True, False, False, False]]',
  ],
  [
    "[u.network.in_subnet(*pair) for pair in (('10.0.0.0/8', '10.1.1.1'), ('10.0.0.0/8', ['::1']), ('x', '::1'))]",
    '[True, False, False]',
  ],
  [
    "[u.network.calc_net('10.1.2.3', '255.255.0.0'), u.network.get_net_start('10.1.2.3', 24), u.network.get_net_size('255.255.240.0')]",
    "['10.1.0.0/16', '10.1.2.0', 20]",
  ],
  [
    "[u.network.cidr_to_ipv4_netmask(bits) for bits in (0, '20', 32, 33, 'x')]",
    "['', '255.255.240.0', '255.255.255.255', '', '']",
  ],
  [
    "[u.network.mac2eui64('52:54:00:AB:cd:01', prefix) for prefix in (None, 'fe80::/64', 'x')]",
    "['5254:00ff:feab:cd01', 'fe80::5254:ff:feab:cd01/64', None]",
  ],
  [
    "[u.network.ip_bracket('::1'), u.network.ip_bracket('[::1]', strip=True), u.network.mac_str_to_bytes('00-01-02-03-04-ff')]",
    "['[::1]', '::1', b'\\x00\\x01\\x02\\x03\\x04\\xff']",
  ],
  [
    "['127.0.0.1' in u.network.ip_addrs(include_loopback=True), u.network.interface_ip('lo'), u.network.host_to_ips('127.0.0.1')]",
    "[True, '127.0.0.1', ['127.0.0.1']]",
  ],
  [
    "[u.user.get_uid('root'), u.user.get_gid('no-such'), u.user.get_default_group('root'), u.user.get_group_list('no-such'), 0 in u.user.get_gid_list('root'), 'root' in u.user.get_group_list('root', include_default=False)]",
    "[0, None, 'root', [], True, False]",
  ],
  ["u.systemd.booted({}) == __import__('os').path.isdir('/run/systemd/system')", 'True'],
  [
    "u.templates.JINJA('{{ a }} {{ b | upper }}\\n', from_str=True, to_str=True, context={'a': [1]}, b='x', opts=__opts__, saltenv=None)",
    "{'result': True, 'data': '[1] X\\n'}",
  ],
  ['salt.version.__version_info__[:2]', '(3006, 30)'],
  [
    "[issubclass(salt.exceptions.SaltInvocationError, TypeError), salt.exceptions.CommandExecutionError('no').strerror]",
    "[True, 'no']",
  ],
]

test("the parts of Salt's library that Brine supplies give what Salt's give", async () => {
  const module = 'import salt\nfrom salt import utils as u\ndef show(expression): return repr(eval(expression))'
  const context = await (await syncedMinion({ states: { '_modules/m.py': module } })).context()
  for (const [expression, expected] of CASES)
    expect.soft(await context.call('m.show', [expression]), expression).toBe(expected)
})

test('atomic_open replaces a file whole or not at all, and keeps its mode', async () => {
  const folder = scratch({ motd: 'old' })
  const path = join(folder, 'motd')
  const { mode } = statSync(path)
  const module = `
from salt.utils.atomicfile import atomic_open
def write(path, divisor):
    with atomic_open(path) as file:
        file.write('né')
        file.write(str(1 // divisor))`
  const minion = await syncedMinion({ states: { '_modules/m.py': module } })
  expect((await minion.run('m.write', [path, 0])).retcode).toBe(1)
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([['motd'], 'old'])
  await minion.run('m.write', [path, 1])
  expect([statSync(path).mode, readFileSync(path, 'utf8')]).toEqual([mode, 'né1'])
})

test('decorators drop or refuse a function that lacks what it needs', async () => {
  const module = `
from salt.utils.decorators import depends, path
@depends('json', True)
def present(a=1): return a
@depends('no_such_package')
def absent(): pass
@path.which('no-such-program')
def refused(): pass`
  const minion = await syncedMinion({ states: { '_modules/m.py': module } })
  expect((await minion.run('m.present')).value).toBe(1)
  expect((await minion.run('m.absent')).value).toContain("'m.absent' is not available")
  expect((await minion.run('m.refused')).value).toContain('needs no-such-program')
})

test('salt.modules reaches the built-in function that a tree overrides, and salt.loader its matchers', async () => {
  const module = `
import salt.loader
from salt.modules import test
def echo(text): return test.echo(text) + '!'
def matches(target, minion): return salt.loader.matchers(dict(__opts__, id=minion))['compound_match.match'](target)`
  const context = await (await syncedMinion({ states: { '_modules/test.py': module } })).context()
  expect(await context.call('test.echo', ['a'])).toBe('a!')
  expect(await context.call('test.matches', ['db* and G@kernel:Linux', 'db1'])).toBe(true)
  expect(await context.call('test.matches', ['web*', 'db1'])).toBe(false)
})
