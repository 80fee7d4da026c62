appends a line:
  given: { f: "644 a\n" }
  args: { text: b }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n a\n+b" }
  files: { f: "644 a\nb\n" }

ends the last line first:
  given: { f: 644 a }
  args: { text: [b, "c\nd"] }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,4 @@\n\n a\n+b\n+c\n+d" }
  files: { f: "644 a\nb\nc\nd\n" }

adds only what is missing:
  given: { f: "644 a\n  b   c\n" }
  args: { text: [b c, d] }
  changes: { diff: "--- \n\n+++ \n\n@@ -1,2 +1,3 @@\n\n a\n   b   c\n+d" }
  files: { f: "644 a\n  b   c\nd\n" }

finds several lines:
  given: { f: "644 x\na\n\n b\n" }
  args: { text: "a\nb\n" }

does not take part of a line:
  given: { f: "644 ab\n" }
  args: { text: a }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n ab\n+a" }
  files: { f: "644 ab\na\n" }

minds spacing:
  given: { f: "644 a  b\n" }
  args: { text: a b, ignore_whitespace: false }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n a  b\n+a b" }
  files: { f: "644 a  b\na b\n" }

takes special characters as they are:
  given: { f: "644 x\n" }
  args: { text: "a[1]+ (b)", ignore_whitespace: false }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n x\n+a[1]+ (b)" }
  files: { f: "644 x\na[1]+ (b)\n" }

takes quotes:
  given: { f: "644 x\n" }
  args: { text: echo "it's" $A }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n x\n+echo \"it's\" $A" }
  files: { f: "644 x\necho \"it's\" $A\n" }

creates the file:
  args: { text: a }
  changes: { diff: "--- \n\n+++ \n\n@@ -0,0 +1 @@\n\n+a" }
  files: { f: "644 a\n" }

makes parents:
  args: { name: /ROOT/a/f, text: a, makedirs: true }
  changes: { diff: "--- \n\n+++ \n\n@@ -0,0 +1 @@\n\n+a" }
  files: { a/: "755", a/f: "644 a\n" }

refuses a missing parent:
  args: { name: /ROOT/a/f, text: a }
  error: "/ROOT/a/f: file not found"

renders sources:
  given: { f: "644 a\n" }
  tree: { s: "644 {{ v }}\n", t: "644 t\n" }
  args: { sources: ["salt://s", "salt://t"], context: { v: 1 } }
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,3 @@\n\n a\n+1\n+t" }
  files: { f: "644 a\n1\nt\n" }

keeps CRLF:
  given: { f: "644 a\r\n" }
  args: { text: b }
  unlikeSalt: Salt mixes LF into the file
  changes: { diff: "--- \n\n+++ \n\n@@ -1 +1,2 @@\n\n a\n+b" }
  files: { f: "644 a\r\nb\r\n" }

refuses to add nothing:
  given: { f: "644 a\n" }
  unlikeSalt: Salt appends the word None
  error: "There is nothing to add: give 'text', 'source' or 'sources'"
