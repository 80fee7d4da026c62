import { describe, expect, test } from 'vitest'
import { tree } from './support.ts'

describe('Python values printed into YAML', () => {
  test('wrapped output of the yaml filter loads, though it is not indented', async () => {
    expect(await tree().data('a:\n  b:\n    c: {{ range(1000, 1016) | list | yaml }}')).toBe(
      "{'a': {'b': {'c': [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012, 1013, 1014, 1015]}}}",
    )
  })

  test('repr of containers, None and booleans', async () => {
    expect(await tree().text("{{ [1, 'a', none, true, 1.0, (1,), {'k': \"it's\"}] }} {{ none }} {{ false }}")).toBe(
      "[1, 'a', None, True, 1.0, (1,), {'k': \"it's\"}] None False",
    )
  })

  test('None printed and read back is the string None', async () => {
    expect(await tree().data("a: {{ none }}\nb: {{ [none, true] }}\nc: {{ {'k': none} }}")).toBe(
      "{'a': 'None', 'b': ['None', True], 'c': {'k': 'None'}}",
    )
  })

  test('repr escapes survive as literal backslashes', async () => {
    expect(await tree().data("a: {{ ['x\\ny', 'c:\\\\d'] }}")).toBe("{'a': ['x\\\\ny', 'c:\\\\\\\\d']}")
  })

  test('tuples do not survive', async () => {
    expect(await tree().data("a: {{ (1, 2) }}\nb: {{ {'k': 1} | dictsort }}")).toBe(
      "{'a': '(1, 2)', 'b': [\"('k'\", '1)']}",
    )
  })

  test('dict views print as views', async () => {
    expect(await tree().text("{{ {'a': 1}.keys() }} {{ {'a': 1}.items() }} {{ range(3) }}")).toBe(
      "dict_keys(['a']) dict_items([('a', 1)]) range(0, 3)",
    )
  })

  test('odict() also prints as a plain dict', async () => {
    expect(await tree().text("{{ odict([('a', 1)]) }}")).toBe("{'a': 1}")
  })

  test('int and float are distinct', async () => {
    expect(
      await tree().text(
        '{{ 4 / 2 }} {{ 7 // 2 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 2 ** 64 }} {{ 2.5 | round }} {{ 1e16 }} {{ 0.00001 }} {{ 3 | float }} {{ true + 1 }}',
      ),
    ).toBe('2.0 3 -4 2 18446744073709551616 2.0 1e+16 1e-05 3.0 2')
  })

  test('% formatting and format', async () => {
    expect(
      await tree().text(
        "{{ '%s:%05d %-3s|%r' % ('a', 7, 'b', 'c') }} {{ '%(k)s' % {'k': none} }} {{ '%s' % [1] }} {{ '{0}-{x:>4}-{0!r}'.format('a', x=1) }} {{ '%.1f' | format(0.25) }}",
      ),
    ).toBe("a:00007 b  |'c' None [1] a-   1-'a' 0.2")
  })

  test('~ stringifies, + does not', async () => {
    expect(await tree().text("{{ 'a' ~ none ~ 1 ~ [true] }} {{ [1] + [2] }} {{ '-' * 3 }}")).toBe(
      'aNone1[True] [1, 2] ---',
    )
  })

  test('str + int is an error', async () => {
    await expect(tree().text("{{ 'a' + 1 }}")).rejects.toThrow('can only concatenate str (not "int") to str')
  })

  test('empty containers are false; and/or return operands', async () => {
    expect(await tree().text("{{ [] or {} or '' or 0 or 'z' }} {{ 'a' and [] }} {{ '0' and 'y' }}")).toBe('z [] y')
  })

  test('structural equality and list ordering', async () => {
    expect(
      await tree().text(
        "{{ [1, {'a': 2}] == [1, {'a': 2}] }} {{ 1 == 1.0 }} {{ 1 == '1' }} {{ [3006, 0] > [2018, 3] }} {{ (1, 2) == [1, 2] }} {{ '10' < '9' }}",
      ),
    ).toBe('True True False True False True')
  })

  test('strings are iterable sequences; bool is a number', async () => {
    expect(
      await tree().text(
        "{{ 'a' is iterable }} {{ 'a' is sequence }} {{ {} is sequence }} {{ true is number }} {{ 1 is sameas true }} {{ (1,) is list }}",
      ),
    ).toBe('True True True True False False')
  })
})

describe('serialising and other filters', () => {
  test('yaml: flow style, sorted keys, scalar terminator removed', async () => {
    expect(
      await tree().text(
        "{{ {'b': 1, 'a': [none, true, 'yes', '0644', '']} | yaml }} / {{ 'x' | yaml }} / {{ none | yaml }} / {{ '1' | yaml }}",
      ),
    ).toBe("{a: [null, true, 'yes', '0644', ''], b: 1} / x / null / '1'")
  })

  test('yaml sorts plain dicts (literals, load_yaml) but keeps the order of OrderedDicts (pillar, odict)', async () => {
    expect(
      await tree().text(
        "{% load_yaml as d %}\n{z: 1, a: 2}\n{% endload %}{{ d | yaml }} {{ pillar['app'] | yaml }} {{ odict([('z', 1), ('a', 2)]) | yaml }}",
      ),
    ).toBe('{a: 2, z: 1} {port: 80, empty: null, l: [{k: v}], sub: {z: 1, a: 2}} {z: 1, a: 2}')
  })

  test('yaml(False): block style', async () => {
    expect(await tree().text("{{ {'b': [1, {'c': 'l1\\nl2'}], 'a': {} } | yaml(False) }}")).toBe(
      "a: {}\nb:\n- 1\n- c: 'l1\n\n    l2'",
    )
  })

  test('yaml wraps at about 80 columns', async () => {
    expect(await tree().text('{{ range(1000, 1020) | list | yaml }}')).toBe(
      '[1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012, 1013,\n  1014, 1015, 1016, 1017, 1018, 1019]',
    )
  })

  test('json sorts keys and keeps non-ASCII; tojson keeps order and escapes HTML and non-ASCII', async () => {
    expect(
      await tree().text(
        "{{ {'b': 'é<', 'a': none} | json }} {{ {'b': \"é<'&\", 'a': 1.0} | tojson }} {{ {'b': 1, 'a': 2} | json(sort_keys=False) }}",
      ),
    ).toBe('{"a": null, "b": "é<"} {"b": "\\u00e9\\u003c\\u0027\\u0026", "a": 1.0} {"b": 1, "a": 2}')
  })

  test('integer keys become strings through json', async () => {
    expect(await tree().data("{{ {80: 'a'} | json }}")).toBe("{'80': 'a'}")
  })

  test('json on mixed key types fails', async () => {
    await expect(tree().text("{{ {80: 'a', 'x': 'b'} | json }}")).rejects.toThrow(
      "'<' not supported between instances of",
    )
  })

  test('yaml_encode, yaml_dquote, yaml_squote', async () => {
    expect(
      await tree().text(
        '{{ \'a"b\' | yaml_encode }} {{ none | yaml_encode }} {{ 1 | yaml_dquote }} {{ "it\'s" | yaml_squote }}',
      ),
    ).toBe('"a\\"b" null "1" \'it\'\'s\'')
  })

  test('json/yaml return Markup, so + escapes the other operand', async () => {
    expect(await tree().text("{{ '<' + ([1] | json) }} {{ '<' ~ ([1] | json) }} {{ [[1] | yaml] }}")).toBe(
      "&lt;[1] <[1] [Markup('[1]')]",
    )
  })

  test('indent skips the first and blank lines', async () => {
    expect(await tree().text("{{ 'a\\n\\nb\\n' | indent(2) }}|{{ 'a\\nb' | indent(2, true) }}")).toBe(
      'a\n\n  b\n|  a\n  b',
    )
  })

  test('sort and dictsort ignore case; unique returns a list', async () => {
    expect(
      await tree().text(
        "{{ ['b', 'A', 'a', 'B'] | sort }} {{ {'b': 1, 'C': 2, 'a': 3} | dictsort }} {{ ['b', 'B', 'b'] | unique }}",
      ),
    ).toBe("['A', 'a', 'b', 'B'] [('a', 3), ('b', 1), ('C', 2)] ['b', 'B']")
  })

  test('int never fails; to_bool is narrow', async () => {
    expect(
      await tree().text(
        "{{ 'x' | int }} {{ '12.9' | int }} {{ '010' | int }} {{ none | int }} {{ 'yes' | to_bool }} {{ 'on' | to_bool }} {{ 2 | to_bool }}",
      ),
    ).toBe('0 12 10 0 True False True')
  })

  test('regex filters: Python syntax, groups as tuples', async () => {
    expect(
      await tree().text(
        "{{ 'ab1' | regex_replace('(?P<l>[a-z])(\\\\d)', '\\\\2\\\\g<l>') }} {{ 'ab' | regex_search('b') }} {{ 'ab' | regex_match('(a)') }} {{ 'ab' | regex_match('b') }}",
      ),
    ).toBe("a1b () ('a',) None")
  })

  test('traverse', async () => {
    expect(
      await tree().text(
        "{{ {'a': [{'b': 1}], 'n': none} | traverse('a:b', 'd') }} {{ {'a': [5]} | traverse('a:0') }} {{ {'n': none} | traverse('n', 'd') }} {{ {80: 'x'} | traverse('80') }}",
      ),
    ).toBe('1 5 None x')
  })

  test('map/select give one-shot, always-true generators', async () => {
    expect(
      await tree().text(
        "{% set g = [0] | select %}{{ 'T' if g else 'F' }} {% set m = [1] | map('string') %}{{ m | list }}{{ m | list }}",
      ),
    ).toBe("T ['1'][]")
  })
})
