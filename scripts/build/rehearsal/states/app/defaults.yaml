mode: "0644"
