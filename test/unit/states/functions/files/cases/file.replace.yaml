replaces every match:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: ^a=.*, repl: a=9 }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n-a=1\n+a=9\n b=2\n-a=3\n+a=9\n" }
  files: { f: "644 a=9\nb=2\na=9\n", f.bak: "644 a=1\nb=2\na=3\n" }

uses groups:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: '^(?P<k>\w)=(\d)$', repl: '\g<k>: \2', backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n-a=1\n-b=2\n-a=3\n+a: 1\n+b: 2\n+a: 3\n" }
  files: { f: "644 a: 1\nb: 2\na: 3\n" }

stops at count:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: ^a=.*, repl: a=9, count: 1, backup: .old }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n-a=1\n+a=9\n b=2\n a=3\n" }
  files: { f: "644 a=9\nb=2\na=3\n", f.old: "644 a=1\nb=2\na=3\n" }

takes flags:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: ^B=2, repl: c, flags: [IGNORECASE, MULTILINE], backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n a=1\n-b=2\n+c\n a=3\n" }
  files: { f: "644 a=1\nc\na=3\n" }

takes a number:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: "2", repl: 7, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n a=1\n-b=2\n+b=7\n a=3\n" }
  files: { f: "644 a=1\nb=7\na=3\n" }

finds nothing:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: z, repl: y }

appends:
  given: { f: 644 a }
  args: { pattern: ^z=.*, repl: z=1, append_if_not_found: true, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1 +1,2 @@\n-a+a\n+z=1\n" }
  files: { f: "644 a\nz=1\n" }

prepends other content:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: ^#z, repl: z, prepend_if_not_found: true, not_found_content: q, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n+q\n a=1\n b=2\n a=3\n" }
  files: { f: "644 q\na=1\nb=2\na=3\n" }

appends to an empty file:
  given: { f: "644 " }
  args: { pattern: ^z, repl: z, append_if_not_found: true, backup: false }
  changes: { diff: "--- \n+++ \n@@ -0,0 +1 @@\n+z\n" }
  files: { f: "644 z\n" }

does not append what is there:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: ^#b, repl: b=2, append_if_not_found: true }

takes backslashes as they are:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: b=2, repl: 'C:\1\n', backslash_literal: true, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n a=1\n-b=2\n+C:\\1\\n\n a=3\n" }
  files: { f: "644 a=1\nC:\\1\\n\na=3\n" }

hides the diff:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: b, repl: c, show_changes: false, backup: false }
  changes: { diff: true }
  files: { f: "644 a=1\nc=2\na=3\n" }

refuses a missing file:
  args: { pattern: a, repl: b }
  error: "/ROOT/f: file not found"

accepts a missing file:
  args: { pattern: a, repl: b, ignore_if_missing: true }

refuses a binary file:
  given: { f: "644 hex:610062" }
  args: { pattern: a, repl: b }
  error: "Cannot perform string replacements on a binary file: /ROOT/f"

refuses a bad pattern:
  given: { f: "644 a=1\nb=2\na=3\n" }
  args: { pattern: (, repl: b }
  error: "bad regular expression: missing ), unterminated subpattern near position 1"

edits through a link:
  given: { t: "640 old\n", f: -> t }
  args: { pattern: old, repl: new, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n" }
  files: { f: -> t, t: "640 new\n" }

keeps CRLF:
  given: { f: "644 a=1\r\nb=2\r\n" }
  args: { pattern: ^a=.*$, repl: a=2, backup: false }
  unlikeSalt: Salt mixes LF into the file
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n-a=1\r\n+a=2\r\n b=2\r\n" }
  files: { f: "644 a=2\r\nb=2\r\n" }

removes CR when asked:
  given: { f: "644 a\r\nb\r\n" }
  args: { pattern: \r$, repl: "", backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n-a\r\n-b\r\n+a\n+b\n" }
  files: { f: "644 a\nb\n" }

looks past a byte-order mark:
  given: { f: "644 \uFEFFa=1\n" }
  args: { pattern: ^a=1, repl: a=2, backup: false }
  unlikeSalt: Salt does not match the first line
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-\uFEFFa=1\n+\uFEFFa=2\n" }
  files: { f: "644 \uFEFFa=2\n" }

edits in an encoding:
  given: { f: "644 hex:e93d310a" }
  args: { pattern: é=1, repl: é=ü, encoding: latin-1, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-é=1\n+é=ü\n" }
  files: { f: "644 hex:e93dfc0a" }

refuses text in an unknown encoding:
  given: { f: "644 hex:636166e93d310a" }
  args: { pattern: "1", repl: "2" }
  unlikeSalt: Salt empties the file
  error: /ROOT/f is not UTF-8 text
