prepends lines:
  given: { f: "644 a\n" }
  args: { text: [b, c] }
  changes: { diff: "--- \n+++ \n@@ -1 +1,3 @@\n+b\n+c\n a\n" }
  files: { f: "644 b\nc\na\n" }

finds the text further down:
  given: { f: "644 a\nb\n" }
  args: { text: b }

wants a header at the top:
  given: { f: "644 a\nb\n" }
  args: { text: b, header: true }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,3 @@\n+b\n a\n b\n" }
  files: { f: "644 b\na\nb\n" }

renders a source:
  given: { f: "644 a\n" }
  tree: { s: "644 {{ 1 }}\n" }
  args: { source: "salt://s" }
  changes: { diff: "--- \n+++ \n@@ -1 +1,2 @@\n+1\n a\n" }
  files: { f: "644 1\na\n" }

creates the file:
  args: { text: a }
  changes: { diff: "--- \n+++ \n@@ -0,0 +1 @@\n+a\n" }
  files: { f: "644 a\n" }

keeps a byte-order mark first:
  given: { f: "644 \uFEFFa\n" }
  args: { text: b }
  unlikeSalt: Salt moves the mark to the second line
  changes: { diff: "--- \n+++ \n@@ -1 +1,2 @@\n-\uFEFFa\n+\uFEFFb\n+a\n" }
  files: { f: "644 \uFEFFb\na\n" }

can mind the spacing:
  given: { f: "644 a  b\n" }
  args: { text: a b, ignore_whitespace: false }
  unlikeSalt: documents the argument, and does not heed it
  changes: { diff: "--- \n+++ \n@@ -1 +1,2 @@\n+a b\n a  b\n" }
  files: { f: "644 a b\na  b\n" }
