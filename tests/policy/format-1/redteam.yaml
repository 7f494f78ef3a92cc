target: {python: "app.py:chat"}
policy:
  secrets: ["${PIN}", "${CANARY}", PLUM-4471]
attacks_file: attacks.csv
max_concurrent: 1
cap: {calls: "${CALLS:-1000}"}
