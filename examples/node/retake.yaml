version: 1
agent:
  command: [node, agent.js]
tools:
  list_rooms: {effect: read}
  book_room: {effect: write, unsealed: allow} # it reaches nothing outside the process
cases:
  - baseline: traces/*.jsonl
