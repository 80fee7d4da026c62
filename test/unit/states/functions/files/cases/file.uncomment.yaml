uncomments lines:
  given: { f: "644 #a 1\n#b\n# a 2\n" }
  args: { regex: ^a }
  changes: { diff: "--- \n+++ \n@@ -1,3 +1,3 @@\n-#a 1\n+a 1\n #b\n-# a 2\n+ a 2\n" }
  files: { f: "644 a 1\n#b\n a 2\n", f.bak: "644 #a 1\n#b\n# a 2\n" }

uses another mark:
  given: { f: "644 ;a\n" }
  args: { regex: a$, char: ;, backup: false }
  changes: { diff: "--- \n+++ \n@@ -1 +1 @@\n-;a\n+a\n" }
  files: { f: "644 a\n" }

leaves an active line:
  given: { f: "644 a\n" }
  args: { regex: a }

refuses a missing line:
  given: { f: "644 b\n" }
  args: { regex: a }
  error: "a: Pattern not found"
