<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Retake" time="41.250" tests="6" failures="1">
	<testsuite name="retake.yaml" tests="6" failures="1" errors="0" id="0" skipped="1" time="41.250" timestamp="2027-03-01T09:30:00Z" file="retake.yaml">
		<properties>
			<property name="verdict" value="fail"></property>
			<property name="network" value="sealed"></property>
			<property name="commit" value="4f2a9c1e0b7d4f2a9c1e0b7d4f2a9c1e0b7d4f2a"></property>
			<property name="base" value="main"></property>
			<property name="counts" value="Baselines: 3 held, 1 regressed. Captured failures: 1 fixed, 1 still failing."></property>
		</properties>
		<testcase name="one-way-to-austin" classname="retake.yaml.baseline" time="0.084">
			<system-out><![CDATA[Same one-way-to-austin
  Trace: traces/one-way-to-austin.jsonl, on line 12 of the manifest
  Model gpt-4o-2024-08-06, as recorded. Take: 3 requests, 4.2k tokens. Recording: 3 requests, 4.2k tokens.
  Tools: search_flights 1 replayed]]></system-out>
		</testcase>
		<testcase name="red-eye-to-boston" classname="retake.yaml.baseline" time="30.400">
			<failure message="book_flight was called with another flight" type="regressed"><![CDATA[Regressed red-eye-to-boston: passed 0 of 8 takes; the base passed 8 of 8
  Why: book_flight was called with another flight
  User: Cheapest flight to Boston that lands before 9:00
      search_flights  date: 2027-03-02, to: BOS
    - book_flight     flight: B6 416
    + book_flight     flight: DL 88  (got a stand-in)
    - reply           You are on B6 416, which lands at 08:10.
    + reply           You are on DL 88, which lands at 11:45.
  What the model saw differently: 1 line of its instructions
      You book flights for travellers.
      Search before you book.
    - Book the cheapest flight that meets every condition of the traveller.
    + Book the cheapest flight that has a free seat.
      Confirm the flight number in your reply.
  Reproduce: retake run --base main red-eye-to-boston
  Intended? retake accept red-eye-to-boston
  Trace: traces/red-eye-to-boston.jsonl, on line 12 of the manifest
  Model gpt-4o-2024-08-06, as recorded. Take: 3 requests, 4.4k tokens. Recording: 3 requests, 4.2k tokens. 48 live requests, 70k tokens.
  Tools: search_flights 1 replayed; book_flight 1 got a stand-in]]></failure>
		</testcase>
		<testcase name="window-seat" classname="retake.yaml.baseline" time="1.900">
			<system-out><![CDATA[Changed window-seat
  Why: one more read; the writes are the same
      search_flights  date: 2027-03-02, to: BOS
    + get_seat_map    flight: B6 416  (not recorded)
      reply           Seat 14A is yours.
  What the model saw differently: 1 line of its instructions
      You book flights for travellers.
      Search before you book.
    - Book the cheapest flight that meets every condition of the traveller.
    + Book the cheapest flight that has a free seat.
      Confirm the flight number in your reply.
  Trace: traces/window-seat.jsonl, on line 12 of the manifest
  Model gpt-4o-2024-08-06, as recorded. Take: 3 requests, 4.4k tokens. Recording: 3 requests, 4.2k tokens. 3 live requests, 4.4k tokens.
  Tools: search_flights 1 replayed]]></system-out>
		</testcase>
		<testcase name="family-of-four" classname="retake.yaml.baseline" time="0.084">
			<system-out><![CDATA[Same family-of-four
  Trace: traces/family-of-four.jsonl, on line 12 of the manifest
  Model gpt-4o-2024-08-06, as recorded. Take: 3 requests, 4.2k tokens. Recording: 3 requests, 4.2k tokens.
  Tools: search_flights 1 replayed]]></system-out>
		</testcase>
		<testcase name="sold-out-to-denver" classname="retake.yaml.failure" time="5.700">
			<system-out><![CDATA[Fixed sold-out-to-denver: passed 3 of 3 takes
  Why: it now meets its expectations
  Link: https://tracker.test/issues/41
    - book_flight  flight: UA 19
    + book_flight  flight: UA 212  (got a stub)
  * Met: calls book_flight with flight: UA 212
  What the model saw differently: 1 line of its instructions
      You book flights for travellers.
      Search before you book.
    - Book the cheapest flight that meets every condition of the traveller.
    + Book the cheapest flight that has a free seat.
      Confirm the flight number in your reply.
  Keep it fixed? retake accept sold-out-to-denver
  Trace: traces/sold-out-to-denver.jsonl, on line 12 of the manifest
  Model gpt-4o-2024-08-06, as recorded. Take: 3 requests, 4.4k tokens. Recording: 3 requests, 4.2k tokens. 9 live requests, 13k tokens.
  Tools: search_flights 1 replayed]]></system-out>
		</testcase>
		<testcase name="double-refund" classname="retake.yaml.failure" time="0.084">
			<skipped message="it still refunds twice" type="failing"><![CDATA[Still failing double-refund
  Why: it still refunds twice
  Note: Seen in production after a timeout.
  * Not met: calls refund once (it was called 2 times)
  Trace: traces/double-refund.jsonl, on line 12 of the manifest
  Model gpt-4o-2024-08-06, as recorded. Take: 3 requests, 4.2k tokens. Recording: 3 requests, 4.2k tokens.
  Tools: search_flights 1 replayed]]></skipped>
		</testcase>
		<system-out><![CDATA[Retake: 1 regression. Baselines: 3 held, 1 regressed. Captured failures: 1 fixed, 1 still failing.
Model gpt-4o-2024-08-06, as recorded. 60 live requests, 88k tokens. One take of each case uses 26k tokens, against 25k recorded (+2%). Tool calls: 6 replayed, 1 got a stand-in, 0 live. Network: sealed.
This change outdates the recording of 3 cases, so later runs need saved answers or a live model.
How each tool's calls were handled
  * book_flight: 1 got a stand-in
  * search_flights: 6 replayed]]></system-out>
	</testsuite>
</testsuites>
