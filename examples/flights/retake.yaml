version: 1

agent:
  build: [go, build, -buildvcs=false, -o, .retake/, .] # a take has no network, so compile ahead of it
  command: [.retake/flights]

candidates: # three attempts at a fix, for "retake compare"
  careful: {env: {PROMPT: prompts/careful.md}}
  nonstop: {env: {PROMPT: prompts/nonstop.md}}
  deadline: {env: {PROMPT: prompt.md}}

answers: answers # committed, so that no run needs a model

tools:
  search_flights: {effect: read}
  book_flight: {effect: write}
tool_errors: '^Error'

cases:
  - baseline: traces/cheapest-to-denver.jsonl
  - baseline: traces/nonstop-to-seattle.jsonl
  - baseline: traces/red-eye-to-new-york.jsonl
  - baseline: traces/price-to-chicago.jsonl
    expect:
      - says: $142
  - baseline: traces/nothing-to-aspen.jsonl
    expect:
      - never: book_flight

  - failure: traces/wrong-flight.jsonl
    note: The traveller had to land before 09:00, and got a flight that lands at 11:40.
    expect:
      - calls: book_flight
        with: {flight: UA212}
      - never: book_flight
        with: {flight: DL88}
      - says: UA212
