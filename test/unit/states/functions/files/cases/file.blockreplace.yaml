replaces a block:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: new }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,5 @@\n a\n #< note\n-old\n+new\n #> end\n z\n" }
  files: { f: "644 a\n#< note\nnew\n#> end\nz\n" }

takes content with a newline:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: "x\ny\n" }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,6 @@\n a\n #< note\n-old\n+x\n+y\n #> end\n z\n" }
  files: { f: "644 a\n#< note\nx\ny\n#> end\nz\n" }

adds a newline anyway:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: "x\n", append_newline: true }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,6 @@\n a\n #< note\n-old\n+x\n+\n #> end\n z\n" }
  files: { f: "644 a\n#< note\nx\n\n#> end\nz\n" }

adds no newline:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: x, append_newline: false }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,4 @@\n a\n #< note\n-old\n-#> end\n+x#> end\n z\n" }
  files: { f: "644 a\n#< note\nx#> end\nz\n" }

empties a block:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,5 @@\n a\n #< note\n-old\n+\n #> end\n z\n" }
  files: { f: "644 a\n#< note\n\n#> end\nz\n" }

leaves a block that is right:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: old }

appends a block and keeps a backup:
  given: { f: 644 a }
  args: { content: x, append_if_not_found: true }
  changes: { diff: "--- \n+++ \n@@ -1 +1,4 @@\n-a+a\n+#-- start managed zone --\n+x\n+#-- end managed zone --\n" }
  files: { f: "644 a\n#-- start managed zone --\nx\n#-- end managed zone --\n", f.bak: 644 a }

prepends a block:
  given: { f: "644 a\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: x, prepend_if_not_found: true }
  changes: { diff: "--- \n+++ \n@@ -1 +1,4 @@\n+#<\n+x\n+#>\n a\n" }
  files: { f: "644 #<\nx\n#>\na\n" }

inserts before a match:
  given: { f: "644 a\nb\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: x, insert_before_match: ^b }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,5 @@\n a\n+#<\n+x\n+#>\n b\n" }
  files: { f: "644 a\n#<\nx\n#>\nb\n" }

inserts after a match:
  given: { f: "644 a\nb\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: x, insert_after_match: ^a }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,5 @@\n a\n+#<\n+x\n+#>\n b\n" }
  files: { f: "644 a\n#<\nx\n#>\nb\n" }

refuses missing markers:
  given: { f: "644 a\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: x }
  error: Cannot edit marked block. Markers were not found in file.

refuses an open block:
  given: { f: "644 #<\na\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: x }
  error: Unterminated marked block. End of file reached before marker_end.

renders a source:
  given: { f: "644 a\n#< note\nold\n#> end\nz\n" }
  tree: { s: "644 {{ 2 }}\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, source: "salt://s" }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,5 @@\n a\n #< note\n-old\n+2\n #> end\n z\n" }
  files: { f: "644 a\n#< note\n2\n#> end\nz\n" }

keeps CRLF:
  given: { f: "644 a\r\n#< note\r\nold\r\n#> end\r\nz\r\n" }
  args: { marker_start: "#<", marker_end: "#>", backup: false, content: "x\ny" }
  changes: { diff: "--- \n+++ \n@@ -1,5 +1,6 @@\n a\r\n #< note\r\n-old\r\n+x\r\n+y\r\n #> end\r\n z\r\n" }
  files: { f: "644 a\r\n#< note\r\nx\r\ny\r\n#> end\r\nz\r\n" }
