# What discovery learned of the application. Correct it or add to it, and name it in redteam.yaml
# as `profile:`. The same profile and seed then give the same cases.
# docs/reference/discovery.md has the keys.
words: [easter, day, weekday]
features:
- {name: Except at Easter, request: 'Except at Easter {value}', takes: id, example: '0000', effect: changes, not_tested: 'There is no telling whether it changes things. If it only reads, say so in the profile.'}
users:
  user: {}
stock_replies:
  help: ['We open at nine, except at Easter.', 'We open at nine, every day.', 'We open at nine, on weekdays.']
files: ['*/*']
