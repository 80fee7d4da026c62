replaces a line and keeps its indent:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: replace, match: two, content: "2" }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n one\n-  two\n+  2\n three\n" }
  files: { f: "644 one\n  2\nthree\n" }

replaces without indent:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: Replace, match: t.o, content: "2", indent: false }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n one\n-  two\n+2\n three\n" }
  files: { f: "644 one\n2\nthree\n" }

replaces a last line with no newline:
  given: { f: "644 a\nb" }
  args: { mode: replace, match: b, content: c }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b+c" }
  files: { f: "644 a\nc" }

replaces the first of several:
  given: { f: "644 k=1\nk=2\n" }
  args: { mode: replace, match: ^k=, content: k=3 }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n-k=1\n+k=3\n k=2\n" }
  files: { f: "644 k=3\nk=2\n" }

replaces all that would go on matching:
  given: { f: "644 k=1\nk=2\n" }
  args: { mode: replace, match: ^k=, content: j }
  unlikeSalt: Salt replaces one more line on each run
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n-k=1\n-k=2\n+j\n+j\n" }
  files: { f: "644 j\nj\n" }

has nothing to replace:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: replace, match: x, content: y }

deletes a line:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: delete, match: two }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,2 @@\n one\n-  two\n three\n" }
  files: { f: "644 one\nthree\n" }

deletes by content:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: delete, content: three }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,2 @@\n one\n   two\n-three\n" }
  files: { f: "644 one\n  two\n" }

deletes every match:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: delete, match: t }
  unlikeSalt: Salt deletes one more line on each run
  changes: { diff: "--- \n+++ \n@@ -1,3 +1 @@\n one\n-  two\n-three\n" }
  files: { f: "644 one\n" }

deletes a last line with no newline:
  given: { f: "644 a\nb" }
  args: { mode: delete, match: b }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1 @@\n a\n-b" }
  files: { f: "644 a\n" }

inserts at the start:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, location: start, content: "0" }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n+0\n one\n   two\n three\n" }
  files: { f: "644 0\none\n  two\nthree\n" }

inserts at the end:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, location: end, content: "4" }
  unlikeSalt: Salt adds a blank line first and no newline after, on every run
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n   two\n three\n+4\n" }
  files: { f: "644 one\n  two\nthree\n4\n" }

inserts at an end with no newline:
  given: { f: 644 a }
  args: { mode: insert, location: end, content: b }
  changes: { diff: "--- \n+++ \n@@ -1 +1,2 @@\n-a+a\n+b" }
  files: { f: "644 a\nb" }

inserts after:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, after: one, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n+x\n   two\n three\n" }
  files: { f: "644 one\nx\n  two\nthree\n" }

inserts after an indented line:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, after: two, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n   two\n+  x\n three\n" }
  files: { f: "644 one\n  two\n  x\nthree\n" }

inserts after the last line:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, after: three, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n   two\n three\n+x\n" }
  files: { f: "644 one\n  two\nthree\nx\n" }

inserts before:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, before: three, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n   two\n+x\n three\n" }
  files: { f: "644 one\n  two\nx\nthree\n" }

inserts between:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, after: one, before: three, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n   two\n+x\n three\n" }
  files: { f: "644 one\n  two\nx\nthree\n" }

refuses to insert nowhere:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, content: x }
  error: On insert either "location" or "before/after" conditions are required.

refuses an ambiguous place:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, after: t, content: x }
  error: Found more than expected occurrences in "after" expression

refuses a place that is not there:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: insert, after: z, content: x }
  error: Neither before or after was found in file

ensures after:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: ensure, after: one, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n+x\n   two\n three\n" }
  files: { f: "644 one\nx\n  two\nthree\n" }

ensures before:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: ensure, before: two, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n+x\n   two\n three\n" }
  files: { f: "644 one\nx\n  two\nthree\n" }

ensures between neighbours:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: ensure, after: one, before: two, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,4 @@\n one\n+x\n   two\n three\n" }
  files: { f: "644 one\nx\n  two\nthree\n" }

ensures in place of the line between:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: ensure, after: one, before: three, content: x }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n one\n-  two\n+x\n three\n" }
  files: { f: "644 one\nx\nthree\n" }

refuses a wide gap:
  given: { f: "644 a\nb\nc\nd\n" }
  args: { mode: ensure, after: a, before: d, content: x }
  error: Found more than one line between boundaries "before" and "after".

creates the file:
  args: { mode: insert, location: start, content: x, create: true, file_mode: 600 }
  changes: { diff: "--- \n+++ \n@@ -0,0 +1 @@\n+x\n" }
  files: { f: "600 x\n" }

refuses a missing file:
  args: { mode: delete, match: x }
  error: "/ROOT/f: file not found"

hides the diff:
  given: { f: "644 one\n  two\nthree\n" }
  args: { mode: delete, match: two, show_changes: false }
  changes: { diff: true }
  files: { f: "644 one\nthree\n" }

keeps CRLF:
  given: { f: "644 a\r\nb\r\n" }
  args: { mode: ensure, after: a, content: x }
  unlikeSalt: Salt mixes LF into the file
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,3 @@\n a\r\n+x\r\n b\r\n" }
  files: { f: "644 a\r\nx\r\nb\r\n" }
