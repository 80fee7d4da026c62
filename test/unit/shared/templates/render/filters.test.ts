import { describe, expect, test } from 'vitest'
import { evaluate } from './support.ts'

// Each expected text is what Salt 3006 prints.
const prints = async (expression, expected) => expect(await evaluate(expression)).toBe(expected)

describe('serialising', () => {
  test.each([
    ["{'b': 1, 'a': [none, true, 'yes', '0644', '']} | yaml", "{a: [null, true, 'yes', '0644', ''], b: 1}"],
    ["['x' | yaml, none | yaml, '1' | yaml] | join(' ')", "x null '1'"],
    ["{'b': [1, {'c': 'l1\\nl2'}], 'a': {} } | yaml(False)", "a: {}\nb:\n- 1\n- c: 'l1\n\n    l2'"],
    ["{'a': [1], 'b': {'c': [2]} } | yaml(flow_style=none)", 'a: [1]\nb:\n  c: [2]'],
    [
      'range(1000, 1020) | list | yaml',
      '[1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012, 1013,\n  1014, 1015, 1016, 1017, 1018, 1019]',
    ],
    ["odict([('z', 1), ('a', 2)]) | yaml", '{z: 1, a: 2}'],
    ["{'a': 1, 'b': [2]} | dict_to_sls_yaml_params", '- a: 1\n- b:\n  - 2'],
    ["{'b': 'é<', 'a': none} | json", '{"a": null, "b": "é<"}'],
    ["{'b': 1, 'a': [2]} | json(sort_keys=False, indent=2)", '{\n  "b": 1,\n  "a": [\n    2\n  ]\n}'],
    ["{'b': \"é<'&\", 'a': 1.0} | tojson", '{"b": "\\u00e9\\u003c\\u0027\\u0026", "a": 1.0}'],
    ["{'b': 1, 'a': 2} | tojson(sort_keys=True, separators=(',', ':'))", '{"a":2,"b":1}'],
    ["[nope] | json | default('unset')", 'unset'],
    ["'a\"b\\né😀' | yaml_encode", '"a\\"b\\n\\xE9\\U0001F600"'],
    ['[none | yaml_encode, 1.0 | yaml_encode, true | yaml_encode]', "['null', '1.0', 'true']"],
    ['1 | yaml_dquote', '"1"'],
    ['"it\'s" | yaml_squote', "'it''s'"],
    ["'a\\nb\\n' | yaml_squote", "'a\n\nb\n\n'"],
    ["{'b': (1,), 'a': 'x'} | python", "{'a': 'x', 'b': (1,)}"],
    ["'{a: 0644, b: [yes]}' | load_yaml", "{'a': 644, 'b': [True]}"],
    ['\'{"b": 1.0, "1": null}\' | load_json', "{'b': 1.0, '1': None}"],
    ["'x' | load_text", 'x'],
    ["['é', {'k': ('v', 1)}] | json_encode_list", "[b'\\xc3\\xa9', {b'k': [b'v', 1]}]"],
    ["{'k': 'v'} | json_decode_dict", "{b'k': b'v'}"],
    [
      "{'root': {'id': 1, 'item': [{'n': 'a<'}, {'n': 'b'}], 'sub': {'leaf': {} } } } | xml",
      '<?xml version="1.0" ?>\n<root id="1">\n <item n="a&lt;"/>\n <item n="b"/>\n <sub>\n  <leaf/>\n </sub>\n</root>\n',
    ],
    ["{'root': 'text'} | xml", '<?xml version="1.0" ?>\n<root>text</root>\n'],
    ["{'a': [{'n': 1}, {'n': 2}]} | json_query('a[?n > `1`].n')", '[2]'],
    ["{'a': 1} | json_query('b')", 'None'],
    ["[{'v': 1.0}, {'v': 1}, {'v': 9007199254740993}] | json_query('[*].v')", '[1.0, 1, 9007199254740993]'],
    ["{'p': {443: 'a', 80: 'b'} } | json_query('[p, p.*, keys(p)]')", "[{443: 'a', 80: 'b'}, ['a', 'b'], [443, 80]]"],
    [
      "[3.0, 10, 2.0] | json_query('[sort(@), max(@), sum(@), avg(@), [::-2]]')",
      '[[2.0, 3.0, 10], 10, 15.0, 5.0, [2.0, 3.0]]',
    ],
    [
      "[{'d': 'b', 'v': 2.0}, {'d': 'a', 'v': 0}] | json_query(\"[?d > 'a' && v].{n: v, t: to_string(v)}\")",
      "[{'n': 2.0, 't': '2.0'}]",
    ],
    ["[{'v': 2.0}, {'v': 1.0}] | json_query('[min_by(@, &v), map(&v, @), length(@)]')", "[{'v': 1.0}, [2.0, 1.0], 2]"],
  ])('%s', prints)
})

describe('collections', () => {
  test.each([
    ["['b', 'B', 'b', 1, true, [1], [1]] | unique", "['b', 'B', 1, [1]]"],
    ['(1, 1) | unique', '{1}'],
    ['[1, 2, 2] | union([3, 1])', '[1, 2, 3]'],
    ['[3, 1, 2, 3] | intersect([2, 3])', '[3, 2]'],
    ['[3, 1, 2, 3] | difference([2])', '[3, 1]'],
    ['[1, 2] | symmetric_difference([2, 3])', '[1, 3]'],
    ["['vim', 'git'] | difference('vim')", "['git']"],
    ["['vim', 'git'] | intersect('vim')", "['vim']"],
    ['pillar.app.sub.keys() | unique', "['z', 'a']"],
    ['pillar.app.sub.items() | unique', "[('z', 1), ('a', 2)]"],
    ["pillar.app.sub.keys() | difference(('z',))", "['a']"],
    ['(1, 2) | difference((2,))', '{1}'],
    ["{'a': 1, 'b': 2}.keys() | difference(['a'])", "['b']"],
    ["[['b', 'C'] | min, ['b', 'C'] | max, [1, 2] | avg, 3 | avg]", "['C', 'b', 1.5, 3.0]"],
    ["[1, [2, none, [3, 'null']], (4,), 'ab'] | flatten", "[1, 2, 3, 4, 'ab']"],
    ['[1, [2, none, [3]]] | flatten(1, preserve_nulls=True)', '[1, 2, None, [3]]'],
    ["['a' | sequence, [1] | sequence, {} | sequence, none | sequence]", "[['a'], [1], {}, [None]]"],
    ["[[] | is_list, (1,) | is_list, 'a' | is_iter, {} | is_iter, 1 | is_iter]", '[True, False, False, True, False]'],
    [
      "['yes', 'TRUE', '1', 'on', 2, -1, 1.5, none, [0], {}, (1,)] | map('to_bool') | list",
      '[True, True, True, False, True, False, False, False, True, False, False]',
    ],
    ["[[1, 0, 'a'] | exactly_n_true(2), [1, 1] | exactly_one_true]", '[True, False]'],
    ['nope | to_bool', 'False'],
    ["['b', 'A', 'C'] | sorted_ignorecase", "['A', 'b', 'C']"],
    ["['ab' | substring_in_list(['cabd']), 'x' | substring_in_list(['a'])]", '[True, False]'],
    ['[1, 2] | compare_lists([2, 3])', "{'new': [3], 'old': [1]}"],
    ["{'a': 1, 'b': 2} | compare_dicts({'a': 1, 'b': 3})", "{'b': {'old': 2, 'new': 3}}"],
    [
      "[{} | compare_dicts({'a': 1}), {'a': 1} | compare_dicts({})]",
      "[{'a': {'old': '', 'new': 1}}, {'a': {'new': '', 'old': 1}}]",
    ],
    ["[1, 2, 3] | zip('ab') | list", "[(1, 'a'), (2, 'b')]"],
    ["[1, 2] | zip_longest('a', fillvalue=0) | list", "[(1, 'a'), (2, 0)]"],
    ["'abc' | compress([1, 0, 1]) | list", "['a', 'c']"],
    ["[1, 2] | product('ab') | list", "[(1, 'a'), (1, 'b'), (2, 'a'), (2, 'b')]"],
    ['[0, 1] | product(repeat=2) | list', '[(0, 0), (0, 1), (1, 0), (1, 1)]'],
    ['[1, 2, 3] | permutations(2) | list', '[(1, 2), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2)]'],
    ['[1, 2, 3] | combinations(2) | list', '[(1, 2), (1, 3), (2, 3)]'],
    ['[1, 2] | combinations_with_replacement(2) | list', '[(1, 1), (1, 2), (2, 2)]'],
    ["range(10) | list | random_shuffle(seed='web1')", '[7, 8, 3, 2, 4, 1, 6, 9, 0, 5]'],
    ["range(1000) | list | random_sample(4, seed='é')", '[81, 638, 565, 756]'],
  ])('%s', prints)
})

describe('nested keys', () => {
  test.each([
    ["{'a': [{'b': 1}]} | traverse('a:b', 'd')", '1'],
    [
      "[{'n': none} | traverse('n', 'd'), {} | traverse('n', 'd'), {80: 'x'} | traverse('80'), {'a': [5]} | traverse('a/0', delimiter='/')]",
      "[None, 'd', 'x', 5]",
    ],
    ["{'a': 1} | set_dict_key_value('a:b:c', 2)", "{'a': {'b': {'c': 2}}}"],
    ["{'a': {'b': {'x': 1} } } | update_dict_key_value('a:b', {'y': 2})", "{'a': {'b': {'x': 1, 'y': 2}}}"],
    ["{} | append_dict_key_value('a.b', 1, delimiter='.')", "{'a': {'b': [1]}}"],
    ["{'a': [1]} | extend_dict_key_value('a', [2, 3])", "{'a': [1, 2, 3]}"],
  ])('%s', prints)
})

describe('text', () => {
  test.each([
    ["'ab1' | regex_replace('(?P<l>[a-z])(\\\\d)', '\\\\2\\\\g<l>')", 'a1b'],
    ["'A\\nb' | regex_replace('^[a-b]', '-', ignorecase=True, multiline=True)", '-\n-'],
    ["['ab' | regex_search('b'), 'ab' | regex_match('(a)(x)?'), 'ab' | regex_match('b')]", "[(), ('a', None), None]"],
    ["'a.b c_d' | regex_escape", 'a\\.b\\ c_d'],
    [
      "['ab' is match('A', ignorecase=True), 'ab' is match('b'), 1 is equalto(1.0), [] is list]",
      '[True, False, True, True]',
    ],
    ["[\"it's\", 'a/b', '', 'é'] | map('quote') | join(' ')", "'it'\"'\"'s' a/b '' 'é'"],
    ["'x' | skip", ''],
    ["['é' | base64_encode, 'w6k=' | base64_decode, '/w==' | base64_decode]", "['w6k=', 'é', b'\\xff']"],
    ["['é' | to_bytes, 'é' | to_bytes('latin-1')]", "[b'\\xc3\\xa9', b'\\xe9']"],
    ["['12', '1.0', ' 1_0 ', 'x', 2.5] | map('to_num') | list", "[12, 1.0, 10, 'x', 2]"],
    ["['0xAb', 'ab', 'g', 1] | map('is_hex') | list", '[True, True, False, False]'],
    ["['a b' | contains_whitespace, 'ab' | contains_whitespace]", '[True, False]'],
    [
      "['10', '1k', '1.5 MiB', '2GB', 'x', '1q', 5] | map('human_to_bytes') | list",
      '[10, 1024, 1572864, 2147483648, 0, 0, 5]',
    ],
    ["['2GB' | human_to_bytes(handle_metric=True), 2 | human_to_bytes('K')]", '[2000000000, 2048]'],
    [
      "['web1' | check_whitelist_blacklist('web*'), 'web1' | check_whitelist_blacklist(['*'], ['web\\\\d']), 'db' | check_whitelist_blacklist]",
      '[True, False, True]',
    ],
    [
      "['camelCase', 'HTTPServer', 'aB', 'v2Beta'] | map('to_snake_case') | list",
      "['camel_case', 'http_server', 'a_b', 'v2_beta']",
    ],
    ["['snake_case_X' | to_camelcase, 'a_b' | to_camelcase(uppercamel=True)]", "['snakeCaseX', 'AB']"],
    [
      "['/etc/' | path_join('/a', '../b/'), 'a' | path_join, '' | path_join('x'), '/' | path_join('x'), 'a' | path_join('')]",
      "['/etc/b', 'a', 'x', '/x', 'a']",
    ],
    ["['+----+', '| id | v |', '| a | 1 |'] | mysql_to_dict('id')", "{'a': {'id': 'a', 'v': 1}}"],
    ["['a,b' | method_call('split', ','), 'a' | method_call('nosuch')]", "[['a', 'b'], None]"],
  ])('%s', prints)
})

describe('digests', () => {
  test.each([
    ["'é' | md5", '66ddcd97cfdeabb2f6fb8a999b4bc76f'],
    ["'a' | sha1", '86f7e437faa5a7fce15d1ddcb9eaeaea377667b8'],
    ["'a' | sha256", 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb'],
    ["('a' | sha512)[:16]", '1f40fc92da241694'],
    ["'a' | hmac_compute('key')", '780c3db4ce3de5b9e55816fba98f590631d96c075271b26976238d5f4444219b'],
    ["['a' | hmac('key', 'eAw9tM495bnlWBb7qY9ZBjHZbAdScbJpdiONX0REIZs='), 'a' | hmac('key', 'x')]", '[True, False]'],
    ["'web1' | uuid", 'bb507b2c-993e-587d-8261-c6c98759d6f5'],
  ])('%s', prints)
})

describe('addresses', () => {
  test.each([
    [
      "['10.0.0.1', '10.0.0.1/8', '::1', '10.0.0.256', 'host', ''] | map('is_ip') | list",
      '[True, True, True, False, False, False]',
    ],
    [
      "['10.0.0.1' | is_ipv4('private'), '8.8.8.8' | is_ipv4('private'), '::1' | is_ipv4, 'fe80::1' | is_ipv6(options='ll, private')]",
      '[True, False, False, True]',
    ],
    ["['FE80:0::1', 'x', '10.0.0.1/255.0.0.0', '224.0.0.1'] | ipaddr", "['10.0.0.1/8', '224.0.0.1', 'fe80::1']"],
    ["['127.0.0.1', '8.8.8.8', '::1'] | ipv4('public')", "['8.8.8.8']"],
    [
      "['ff02::1', '::', 'fec0::1', '4000::1', '2001:db8::1'] | select('string') | ipv6('reserved')",
      "['::', '4000::1']",
    ],
    [
      "['x' | ipaddr, '::1' | ipv6('lo'), none | ipv4, '224.0.0.1' | ipaddr('multicast')]",
      "[None, '::1', None, '224.0.0.1']",
    ],
    [
      "['10.0.0.1' | ip_host, ['10.0.0.1/8', '::1'] | ip_host, ['x'] | ip_host]",
      "['10.0.0.1/32', ['10.0.0.1/8', '::1/128'], None]",
    ],
    [
      "['10.0.0.1/30' | network_hosts, '10.0.0.0/31' | network_hosts, '2001:db8::/126' | network_hosts]",
      "[['10.0.0.1', '10.0.0.2'], ['10.0.0.0', '10.0.0.1'], ['2001:db8::1', '2001:db8::2', '2001:db8::3']]",
    ],
    ["['10.0.0.0/8' | network_size, '::/0' | network_size]", '[16777216, 340282366920938463463374607431768211456]'],
    ["[['::1', '10.0.0.1', 'host'] | ipwrap, 'fe80::1' | ipwrap]", "[['[::1]', '10.0.0.1', 'host'], '[fe80::1]']"],
    ["{'eth0': ['10.0.0.1', '192.168.0.1']} | filter_by_networks(['10.0.0.0/8'])", "{'eth0': ['10.0.0.1']}"],
    ["'00:1A:2b:3c:4d:ff' | mac_str_to_bytes", "b'\\x00\\x1a+<M\\xff'"],
  ])('%s', prints)
})

describe('dates', () => {
  test.each([
    ["'2002/12/25' | strftime", '2002-12-25'],
    [
      "'2021-01-03 15:04:05' | date_format('%a %A %b %B %c|%d %e %-d %j %U %W %G-%V %u %w %I%p %y %D %T %f%z %%')",
      'Sun Sunday Jan January Sun Jan  3 15:04:05 2021|03  3 3 003 01 00 2020-53 7 0 03PM 21 01/03/21 15:04:05 000000 %',
    ],
    [
      "['20021225', '25 Dec 2002', 'Dec 25, 2002', '12/25/2002'] | map('strftime', '%F') | list",
      "['2002-12-25', '2002-12-25', '2002-12-25', '2002-12-25']",
    ],
    ["[1040814000 | strftime('%s'), '1040814000' | strftime('%s')]", "['1040814000', '1040814000']"],
  ])('%s', prints)
})

describe('printing', () => {
  test.each([
    [
      "{'a': 'x\\ny', 'b': ['x\\ny', {'c': 'é\\t\"'}], 'd': (1,)}",
      "{'a': \"x\\ny\", 'b': ['x\\ny', {'c': \"é\\t\\\"\"}], 'd': (1,)}",
    ],
  ])('%s', prints)
})
