# A version 1 manifest. Every later release must load it: do not edit it.
version: 1
agent:
  command: [python3, agent.py]
  env: {Shop_Region: north}
candidates:
  terse: {env: {PROMPT: prompts/terse.md}}
tools:
  search_flights: {effect: read, match: nearest}
  book_flight: {ignore: [idempotency_key]}
services:
  POST api.shop.test/search: {effect: read}
tool_errors: '^Error'
store: s3://shop-traces/booking
retention: 90d
timeout: 2m
cases:
  - baseline: traces/healthy/*.jsonl
  - failure: traces/wrong-flight.jsonl
    expect:
      - calls: book_flight
        with: {flight: {$one_of: [UA212, B6416]}, seats: {$min: 1, $max: 2}}
        times: 1
      - never: book_flight
        with: {flight: DL88}
      - says: {$regex: 'UA\d+'}
    stubs:
      - {tool: get_weather, result: clear}
