- id: plain
  task: echo plain
- id: keys
  task: echo '{"a":1}'
  cwd: sub
  option: { depth: 2, fast: true }
  skills: notes
  output_schema: { type: object, required: [a] }
  timeout: 1m
- id: listed
  task: echo '[]'
  option: [a=b]
  skill: []
  output-schema: label
  read_only: true
- id: failed
  task: test -e second-run
- id: cut
  task: echo cut
