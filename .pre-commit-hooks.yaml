- id: simwright-check
  name: simwright check
  description: Check the USD physics assets that include a layer which the commit changes.
  # A script, because `language: python` would install with the machine's default interpreter.
  entry: scripts/run_in_environment.py simwright check --changed
  language: script
  files: (?i)\.usd[acz]?$
  require_serial: true  # simwright spreads the files over the cores itself
