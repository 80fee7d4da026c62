comments lines:
  given: { f: "644 a 1\nb\na 2\n" }
  args: { regex: ^a }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n-a 1\n+#a 1\n b\n-a 2\n+#a 2\n" }
  files: { f: "644 #a 1\nb\n#a 2\n", f.bak: "644 a 1\nb\na 2\n" }

uses another mark:
  given: { f: "644 a\nab\n" }
  args: { regex: ^a$, char: "; ", backup: false }
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n-a\n+; a\n ab\n" }
  files: { f: "644 ; a\nab\n" }

leaves a commented line:
  given: { f: "644 #a\n" }
  args: { regex: ^a }

refuses a missing line:
  given: { f: "644 b\n" }
  args: { regex: ^a }
  error: "^a: Pattern not found"

accepts a missing line:
  given: { f: "644 b\n" }
  args: { regex: ^a, ignore_missing: true }

does not comment twice:
  given: { f: "644 #xa\nya\n" }
  args: { regex: .*a, backup: false }
  unlikeSalt: Salt adds a second mark to commented lines
  changes: { diff: "--- \n+++ \n@@ -1,2 +1,2 @@\n #xa\n-ya\n+#ya\n" }
  files: { f: "644 #xa\n#ya\n" }

takes inline flags:
  given: { f: "644 A\n" }
  args: { regex: "(?i)^a", backup: false }
  unlikeSalt: Salt drops the flags
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-A\n+#A\n" }
  files: { f: "644 #A\n" }
