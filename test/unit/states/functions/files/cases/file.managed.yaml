creates a file from contents:
  args: { contents: hi }
  changes: { diff: New file }
  files: { f: "644 hi\n" }

creates a file with a mode:
  args: { contents: hi, mode: 640 }
  changes: { diff: New file, mode: "0640" }
  files: { f: "640 hi\n" }

creates a private file:
  args: { contents: hi, mode: "0600" }
  changes: { diff: New file }
  files: { f: "600 hi\n" }

creates an empty file:
  changes: { new: file /ROOT/f created }
  files: { f: "644 " }

creates an empty file with a mode:
  args: { mode: "0755" }
  changes: { new: file /ROOT/f created, mode: "0755" }
  files: { f: "755 " }

keeps the contents when none are given:
  given: { f: "644 x\n" }

sets only the mode:
  given: { f: "644 x\n" }
  args: { mode: 600 }
  changes: { mode: "0600" }
  files: { f: "600 x\n" }

sets a set-id mode:
  given: { f: "644 x\n" }
  args: { mode: "4755" }
  changes: { mode: "4755" }
  files: { f: "4755 x\n" }

shows a diff and keeps the mode:
  given: { f: "750 a\nb\nc\n" }
  args: { contents: "a\nB\nc" }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n" }
  files: { f: "750 a\nB\nc\n" }

shows a diff with two hunks:
  given: { f: "644 0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n" }
  args: { contents: [0, x, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, x, 18, 19] }
  changes:
    {
      diff: "--- \n+++ \n@@ -1,5 +1,5 @@\n 0\n-1\n+x\n 2\n 3\n 4\n@@ -15,6 +15,6 @@\n 14\n 15\n 16\n-17\n+x\n 18\n 19\n",
    }
  files: { f: "644 0\nx\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\nx\n18\n19\n" }

shows a diff from an empty file:
  given: { f: "644 " }
  args: { contents: a }
  changes: { diff: "--- \n+++ \n@@ -0,0 +1 @@\n+a\n" }
  files: { f: "644 a\n" }

shows a diff to an empty file:
  given: { f: "644 a\n" }
  args: { contents: "" }
  changes: { diff: "--- \n+++ \n@@ -1 +0,0 @@\n-a\n" }
  files: { f: "644 " }

shows a missing final newline:
  given: { f: "644 a\nb" }
  args: { contents: "a\nb" }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b+b\n" }
  files: { f: "644 a\nb\n" }

hides the diff:
  given: { f: "644 a\n" }
  args: { contents: b, show_changes: false }
  changes: { diff: <show_changes=False> }
  files: { f: "644 b\n" }

leaves a file that is right:
  given: { f: "644 hi\n" }
  args: { contents: hi, mode: 644 }

joins a list of lines:
  args: { contents: [a, "", "b\nc", 5, true] }
  changes: { diff: New file }
  files: { f: "644 a\nb\nc\n5\nTrue\n" }

writes a number:
  args: { contents: 0 }
  changes: { diff: New file }
  files: { f: "644 0\n" }

writes a dict as Python prints it:
  args: { contents: { a: [1, null] } }
  changes: { diff: New file }
  files: { f: "644 {'a': [1, None]}\n" }

drops the final newlines:
  args: { contents: "a\n\nb\n\n", contents_newline: false }
  changes: { diff: New file }
  files: { f: "644 a\n\nb" }

turns CRLF in contents into LF:
  args: { contents: "a\r\nb\r\n" }
  changes: { diff: New file }
  files: { f: "644 a\nb\n" }

refuses empty contents:
  args: { contents: "", allow_empty: false }
  error: The contents would be empty. Set allow_empty to True to allow an empty file.

takes contents from pillar:
  pillar: { a: { b: secret } }
  args: { contents_pillar: "a:b" }
  changes: { diff: New file }
  files: { f: "644 secret\n" }

takes several pillar keys:
  pillar: { a: { b: "1" }, c: "2" }
  args: { contents_pillar: [a|b, c], contents_delimiter: "|" }
  changes: { diff: New file }
  files: { f: "644 1\n2\n" }

refuses a missing pillar key:
  args: { contents_pillar: nope }
  error: Pillar nope does not exist

takes contents from grains:
  args: { contents_grains: role }
  changes: { diff: New file }
  files: { f: "644 web\n" }

refuses two kinds of contents:
  args: { contents: a, contents_grains: role }
  error: Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted

refuses contents with a source:
  tree: { s: "644 one\ntwo\n" }
  args: { contents: a, source: "salt://s" }
  error: "'source' cannot be used in combination with 'contents', 'contents_pillar', or 'contents_grains'"

renders contents:
  args: { contents: "{{ a }} {{ b }} {{ grains.role }}", template: jinja, defaults: { a: 1, b: 2 }, context: { b: 3 } }
  changes: { diff: New file }
  files: { f: "644 1 3 web\n" }

encodes contents as Latin-1:
  args: { contents: café, encoding: latin-1 }
  changes: { diff: New file }
  files: { f: "644 hex:636166e90a" }

encodes contents as UTF-16:
  args: { contents: é, encoding: utf-16 }
  changes: { diff: New file }
  files: { f: "644 hex:fffee9000a00" }

encodes contents with a byte-order mark:
  args: { contents: é, encoding: utf-8-sig }
  changes: { diff: New file }
  files: { f: "644 \uFEFFé\n" }

encodes contents as Windows-1252:
  args: { contents: €, encoding: cp1252 }
  changes: { diff: New file }
  files: { f: "644 hex:800a" }

refuses what the encoding lacks:
  args: { contents: €, encoding: ascii }
  unlikeSalt: Salt leaves an empty file behind
  error: the text has a character that ascii cannot encode

applies encoding_errors replace:
  args: { contents: aé€😀, encoding: ascii, encoding_errors: replace }
  changes: { diff: New file }
  files: { f: "644 a???\n" }

applies encoding_errors ignore:
  args: { contents: aé€😀, encoding: ascii, encoding_errors: ignore }
  changes: { diff: New file }
  files: { f: "644 a\n" }

applies encoding_errors xmlcharrefreplace:
  args: { contents: aé€😀, encoding: ascii, encoding_errors: xmlcharrefreplace }
  changes: { diff: New file }
  files: { f: "644 a&#233;&#8364;&#128512;\n" }

applies encoding_errors backslashreplace:
  args: { contents: aé€😀, encoding: ascii, encoding_errors: backslashreplace }
  changes: { diff: New file }
  files: { f: "644 a\\xe9\\u20ac\\U0001f600\n" }

copies a source:
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 one\ntwo\n" }

updates from a source:
  given: { f: "644 one\n" }
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s" }
  changes: { diff: "--- \n+++ \n@@ -1 +1,2 @@\n one\n+two\n" }
  files: { f: "644 one\ntwo\n" }

updates from a source of the same size:
  given: { f: "644 one\nTWO\n" }
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s" }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n one\n-TWO\n+two\n" }
  files: { f: "644 one\ntwo\n" }

leaves a copy that is right:
  given: { f: "644 one\ntwo\n" }
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s" }

keeps the bytes of a source with CRLF:
  tree: { s: "644 a\r\nb\r\n" }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 a\r\nb\r\n" }

keeps the bytes of a source with a byte-order mark:
  tree: { s: "644 hex:efbbbf61e90a" }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 hex:efbbbf61e90a" }

keeps the bytes of a source with Latin-1:
  tree: { s: "644 hex:636166e90a" }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 hex:636166e90a" }

keeps the bytes of a source with binary data:
  tree: { s: "644 hex:00ff0001fe" }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 hex:00ff0001fe" }

keeps the bytes of a source with no final newline:
  tree: { s: "644 a\nb" }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 a\nb" }

keeps the bytes of a source with nothing:
  tree: { s: "644 " }
  args: { source: "salt://s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 " }

replaces a binary file:
  given: { f: "644 hex:00ff00" }
  tree: { s: "644 hex:00fe00" }
  args: { source: "salt://s" }
  changes: { diff: Replace binary file }
  files: { f: "644 hex:00fe00" }

replaces a binary file with text:
  given: { f: "644 hex:00ff00" }
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s" }
  changes: { diff: Replace binary file with text file }
  files: { f: "644 one\ntwo\n" }

replaces text with a binary file:
  given: { f: "644 a\n" }
  tree: { s: "644 hex:00fe00" }
  args: { source: "salt://s" }
  changes: { diff: Replace text file with binary file }
  files: { f: "644 hex:00fe00" }

takes the first source that exists:
  tree: { s: "644 one\ntwo\n" }
  args: { source: ["salt://no", /ROOT/no, "salt://s"] }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 one\ntwo\n" }

refuses when no source exists:
  args: { source: ["salt://no", "salt://none"] }
  error: none of the specified sources were found

refuses a missing source:
  args: { source: "salt://no" }
  error: Source file salt://no not found in saltenv 'base'

reads the environment from the URL:
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s?saltenv=base" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 one\ntwo\n" }

copies a local file:
  given: { s: "600 x\n" }
  args: { source: /ROOT/s }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 x\n", s: "600 x\n" }

copies a file URL:
  given: { s: "600 x\n" }
  args: { source: "file:///ROOT/s" }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 x\n", s: "600 x\n" }

checks a local source:
  given: { s: "644 x\n" }
  args: { source: /ROOT/s, source_hash: sha256=73cb3858a687a8494ca3323053016282f3dad39d42cf62ca4e79dda2aac7d9ac }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 x\n", s: "644 x\n" }

checks a source against a file of hashes:
  given:
    {
      s: "644 x\n",
      sums: "644 0000000000000000000000000000000000000000000000000000000000000000  other\n73cb3858a687a8494ca3323053016282f3dad39d42cf62ca4e79dda2aac7d9ac *s\n",
    }
  args: { source: /ROOT/s, source_hash: /ROOT/sums }
  changes: { diff: New file, mode: "0644" }
  files:
    {
      f: "644 x\n",
      s: "644 x\n",
      sums: "644 0000000000000000000000000000000000000000000000000000000000000000  other\n73cb3858a687a8494ca3323053016282f3dad39d42cf62ca4e79dda2aac7d9ac *s\n",
    }

refuses a missing local source:
  args: { source: /ROOT/no }
  error: Local file source /ROOT/no does not exist

keeps the mode of the source:
  tree: { s: "751 x\n" }
  args: { source: "salt://s", mode: keep }
  changes: { diff: New file, mode: "0751" }
  files: { f: "751 x\n" }

keeps the mode of a local source:
  given: { s: "751 x\n" }
  args: { source: /ROOT/s, mode: keep }
  changes: { diff: New file, mode: "0751" }
  files: { f: "751 x\n", s: "751 x\n" }

renders a source with its variables:
  tree: { d/s: "644 {{ name }} {{ source }} {{ mode }} {{ user }} {{ saltenv }} {{ extra }} {{ x }}\n" }
  args: { source: "salt://d/s", template: jinja, mode: 640, extra: E, context: { x: [1] } }
  changes: { diff: New file, mode: "0640" }
  files: { f: "640 /ROOT/f salt://d/s 0640 None base E [1]\n" }

renders a template that imports:
  tree: { d/s: "644 {% from \"d/m\" import v %}{{ v }}\n", d/m: "644 {% set v = 4 %}" }
  args: { source: "salt://d/s", template: jinja }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 4\n" }

renders a template with no final newline:
  tree: { s: "644 {{ 1 }}" }
  args: { source: "salt://s", template: jinja }
  changes: { diff: New file, mode: "0644" }
  files: { f: 644 1 }

renders a template with blank last lines:
  tree: { s: "644 {{ 1 }}\n\n" }
  args: { source: "salt://s", template: jinja }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 1\n\n" }

renders a template with CRLF:
  tree: { s: "644 a\r\n{{ 1 }}\r\n" }
  args: { source: "salt://s", template: jinja }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 a\n1\n" }

renders a template with a byte-order mark:
  tree: { s: "644 \uFEFF{{ 1 }}\n" }
  args: { source: "salt://s", template: jinja }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 \uFEFF1\n" }

copies a binary file that is given as a template:
  tree: { s: "644 hex:00ff7b7b00" }
  args: { source: "salt://s", template: jinja }
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 hex:00ff7b7b00" }

refuses a UTF-16 template with no encoding:
  tree: { s: "644 hex:fffe7b007b002000310020002b002000310020007d007d00e9000a00" }
  args: { source: "salt://s", template: jinja }
  unlikeSalt: Salt copies the template unrendered
  error: "The template salt://s is not UTF-8 text: set 'encoding'"

renders a UTF-16 template in its encoding:
  tree: { s: "644 hex:fffe7b007b002000310020002b002000310020007d007d00e9000a00" }
  args: { source: "salt://s", template: jinja, encoding: utf-16 }
  unlikeSalt: Salt copies the template unrendered
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 hex:fffe3200e9000a00" }

refuses a Latin-1 template with no encoding:
  tree: { s: "644 hex:e97b7b2076207d7d0a" }
  args: { source: "salt://s", template: jinja, context: { v: ü } }
  unlikeSalt: Salt copies the template unrendered
  error: "The template salt://s is not UTF-8 text: set 'encoding'"

renders a Latin-1 template in its encoding:
  tree: { s: "644 hex:e97b7b2076207d7d0a" }
  args: { source: "salt://s", template: jinja, encoding: latin-1, context: { v: ü } }
  unlikeSalt: Salt copies the template unrendered
  changes: { diff: New file, mode: "0644" }
  files: { f: "644 hex:e9fc0a" }

refuses a broken template:
  given: { f: "644 old\n" }
  tree: { s: "644 {{ nope }}" }
  args: { source: "salt://s", template: jinja }
  error: "'nope' is undefined"

keeps the contents with replace off:
  given: { f: "644 old\n" }
  args: { contents: new, replace: false, mode: 600 }
  changes: { mode: "0600" }
  files: { f: "600 old\n" }

creates with replace off:
  args: { contents: new, replace: false }
  changes: { diff: New file }
  files: { f: "644 new\n" }

does not create with create off:
  args: { contents: new, create: false }

refuses a missing parent:
  args: { name: /ROOT/a/f, contents: x }
  error: Parent directory not present

makes parents:
  args: { name: /ROOT/a/b/f, contents: x, makedirs: true }
  changes: { diff: New file }
  files: { a/: "755", a/b/: "755", a/b/f: "644 x\n" }

derives the mode of parents:
  args: { name: /ROOT/a/b/f, contents: x, makedirs: true, mode: 640 }
  changes: { diff: New file, mode: "0640" }
  files: { a/: "750", a/b/: "750", a/b/f: "640 x\n" }

gives parents their own mode:
  args: { name: /ROOT/a/f, contents: x, makedirs: true, dir_mode: 700 }
  changes: { diff: New file }
  files: { a/: "700", a/f: "644 x\n" }

refuses a directory:
  given: { f/: "755" }
  args: { contents: x }
  error: Specified target /ROOT/f is a directory

refuses a relative path:
  args: { name: f, contents: x }
  error: Specified file f is not an absolute path

refuses an unknown user:
  args: { contents: x, user: no-such-user }
  error: User no-such-user is not available

refuses a bad mode:
  args: { contents: x, mode: 999 }
  unlikeSalt: Salt writes the file before it fails
  error: argument 'mode' of file.managed must be an octal mode such as 644, or keep (got int)

writes through a link:
  given: { t: "640 old\n", f: -> t }
  args: { contents: new }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n" }
  files: { f: -> t, t: "640 new\n" }

writes through a link that leads nowhere:
  given: { f: -> t }
  args: { contents: new }
  unlikeSalt: Salt reports success and writes nothing
  changes: { diff: New file }
  files: { f: -> t, t: "644 new\n" }

replaces a link:
  given: { t: "640 old\n", f: -> t }
  tree: { s: "644 one\ntwo\n" }
  args: { source: "salt://s", follow_symlinks: false, mode: 644 }
  unlikeSalt: Salt reports a diff with what the link points at
  changes: { diff: Replace symbolic link with regular file }
  files: { f: "644 one\ntwo\n", t: "640 old\n" }

passes check_cmd:
  given: { f: "644 a\n" }
  args: { contents: good, check_cmd: grep -q good }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-a\n+good\n" }
  files: { f: "644 good\n" }

shows a diff of Latin-1 text:
  given: { f: "644 smorgas\n" }
  tree: { a: "644 hex:736df67267e5730a" }
  args: { source: salt://a }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-smorgas\n+smörgås\n" }
  files: { f: "644 hex:736df67267e5730a" }

replaces the same text in another encoding:
  given: { f: "644 smörgås\n" }
  tree: { a: "644 hex:736df67267e5730a" }
  args: { source: salt://a }
  changes: { diff: Change the encoding }
  files: { f: "644 hex:736df67267e5730a" }
  unlikeSalt: it finds no difference to report
