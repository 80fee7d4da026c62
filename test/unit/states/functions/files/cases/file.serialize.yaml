writes YAML:
  args: { dataset: { z: [1, { b: null, a: true }], a: { é: "yes", f: 1.5 }, "e": {} } }
  changes: { diff: New file }
  files: { f: "644 a:\n  f: 1.5\n  \"\\xE9\": 'yes'\ne: {}\nz:\n- 1\n- a: true\n  b: null\n" }

writes JSON:
  args: { dataset: { z: [1, { b: null, a: true }], a: { é: "yes", f: 1.5 }, "e": {} }, serializer: json, mode: 600 }
  changes: { diff: New file }
  files:
    {
      f: "600 {\n  \"a\": {\n    \"f\": 1.5,\n    \"é\": \"yes\"\n  },\n  \"e\": {},\n  \"z\": [\n    1,\n    {\n      \"a\": true,\n      \"b\": null\n    }\n  ]\n}\n",
    }

takes the older argument:
  args: { dataset: [1], formatter: JSON }
  changes: { diff: New file }
  files: { f: "644 [\n  1\n]\n" }

writes a scalar:
  args: { dataset: x }
  changes: { diff: New file }
  files: { f: "644 x\n" }

takes YAML options:
  args:
    {
      dataset: { z: [1, { b: null, a: true }], a: { é: "yes", f: 1.5 }, "e": {} },
      serializer_opts: [{ explicit_start: true }, { indent: 4 }, { default_flow_style: true }],
    }
  changes: { diff: New file }
  files: { f: "644 --- {a: {f: 1.5, \"\\xE9\": 'yes'}, e: {}, z: [1, {a: true, b: null}]}\n" }

takes JSON options:
  args:
    {
      dataset: { z: [1, { b: null, a: true }], a: { é: "yes", f: 1.5 }, "e": {} },
      serializer: json,
      serializer_opts: [{ indent: 4 }, { sort_keys: false }],
    }
  changes: { diff: New file }
  files:
    {
      f: "644 {\n    \"z\": [\n        1,\n        {\n            \"b\": null,\n            \"a\": true\n        }\n    ],\n    \"a\": {\n        \"é\": \"yes\",\n        \"f\": 1.5\n    },\n    \"e\": {}\n}\n",
    }

writes YAML in an encoding:
  args: { dataset: { z: [1, { b: null, a: true }], a: { é: "yes", f: 1.5 }, "e": {} }, encoding: utf-8 }
  changes: { diff: New file }
  files: { f: "644 a:\n  f: 1.5\n  é: 'yes'\ne: {}\nz:\n- 1\n- a: true\n  b: null\n" }

takes data from pillar:
  pillar: { d: { z: 1, a: 2 } }
  args: { dataset_pillar: d }
  changes: { diff: New file }
  files: { f: "644 a: 2\nz: 1\n" }

writes Python:
  args: { dataset: { z: [1, { b: null, a: true }], a: { é: "yes", f: 1.5 }, "e": {} }, serializer: python }
  changes: { diff: New file }
  files: { f: "644 {'a': {'f': 1.5, 'é': 'yes'}, 'e': {}, 'z': [1, {'a': True, 'b': None}]}\n" }

writes configparser:
  args: { dataset: { s: { Key: 1, m: "a\nb" }, t: {} }, serializer: configparser }
  changes: { diff: New file }
  files: { f: "644 [s]\nkey = 1\nm = a\n\tb\n\n[t]\n\n\n" }

writes keyvalue:
  args: { dataset: { b: 1, a: x }, serializer: keyvalue }
  changes: { diff: New file }
  files: { f: "644 b=1\na=x\n" }

shows a diff:
  given: { f: "644 a: 1\n" }
  args: { dataset: { a: 2 } }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-a: 1\n+a: 2\n" }
  files: { f: "644 a: 2\n" }

merges:
  given: { f: '644 {"a": {"x": 1, "y": 2}, "k": 0}' }
  args: { dataset: { a: { y: 3 }, n: [1] }, serializer: json, merge_if_exists: true }
  changes: { diff: { a: { y: { new: 3, old: 2 } }, n: { new: [1], old: <_null_> } } }
  files: { f: "644 {\n  \"a\": {\n    \"x\": 1,\n    \"y\": 3\n  },\n  \"k\": 0,\n  \"n\": [\n    1\n  ]\n}\n" }

has nothing to merge:
  given: { f: "644 b:   2\na: 1\n" }
  args: { dataset: { a: 1 }, merge_if_exists: true }

refuses to merge into a broken file:
  given: { f: "644 {" }
  args: { dataset: { a: 1 }, serializer: json, merge_if_exists: true }
  error: expected a key in double quotes

refuses no data:
  error: Neither 'dataset' nor 'dataset_pillar' was defined

refuses an unknown format:
  args: { dataset: 1, serializer: nope }
  error: Brine does not support the serializer 'nope'

takes the defaults of configparser:
  given: { f: "644 [s]\na = 1\n" }
  args:
    serializer: configparser
    dataset: { s: { b: "2" } }
    merge_if_exists: true
    serializer_opts: [{ defaults: { w: out } }]
    deserializer_opts: [{ defaults: { r: in } }]
  changes: { diff: { s: { b: { new: "2", old: <_null_> } } } }
  files: { f: "644 [DEFAULT]\nw = out\n\n[s]\nr = in\na = 1\nb = 2\n\n\n" }
