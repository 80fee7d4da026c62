creates a file:
  args: { encoded_data: "aGVs\nbG8=\n" }
  changes: { old: null, new: 5d41402abc4b2a76b9719d911017c592 }
  files: { f: 644 hello }

replaces a file with bytes from pillar, and keeps its mode:
  given: { f: 600 hello }
  pillar: { app: { key: /wA= } }
  args: { contents_pillar: "app:key" }
  changes: { old: 5d41402abc4b2a76b9719d911017c592, new: e0e8bfafbb0689563b2fba789c97b3cc }
  files: { f: "600 hex:ff00" }

refuses data that is cut short:
  given: { f: 644 old }
  args: { encoded_data: aGVsbG }
  error: not base64

refuses a missing pillar key:
  args: { contents_pillar: key }
  error: Pillar key does not exist

refuses two sources:
  args: { contents_pillar: key, encoded_data: aGVsbG8= }
  error: Specify one of
