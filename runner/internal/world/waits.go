package world

import "time"

// A stopwatch runs while at least one live request is under way.
type stopwatch struct {
	running int
	since   time.Time
	total   time.Duration
}

func (s *stopwatch) start() {
	s.running++
	if s.running == 1 {
		s.since = time.Now()
	}
}

func (s *stopwatch) stop() {
	s.running--
	if s.running == 0 {
		s.total += time.Since(s.since)
	}
}

// Waited is the time spent waiting for live models, which is not the agent's.
func (j *Journal) Waited() time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.waits.running > 0 {
		return j.waits.total + time.Since(j.waits.since)
	}
	return j.waits.total
}

// awaitModel runs wait, which waits for a live model, with the lock released.
func (j *Journal) awaitModel(wait func()) {
	j.waits.start()
	j.mu.Unlock()
	defer func() {
		j.mu.Lock()
		j.waits.stop()
	}()
	wait()
}

// A Stream is an answer that reaches the agent piece by piece. Some frameworks start a tool before its answer has
// ended, and so before the call is in the trace. That tool's requests wait for End.
type Stream struct {
	journal *Journal
	calling bool
}

// Stream returns the Stream of one answer.
func (j *Journal) Stream() *Stream { return &Stream{journal: j} }

// Calling says that a tool call has begun.
func (s *Stream) Calling() {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	if !s.calling {
		s.calling = true
		s.journal.streams++
	}
}

// End says that the answer is in the trace, or never will be.
func (s *Stream) End() {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	if s.calling {
		s.calling = false
		s.journal.streams--
		s.journal.streamEnded.Broadcast()
	}
}

// awaitStreams gives the streams in which a call has begun a moment to end.
func (j *Journal) awaitStreams() {
	const patience = 5 * time.Second
	if j.streams == 0 {
		return
	}
	late := false
	timer := time.AfterFunc(patience, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		late = true
		j.streamEnded.Broadcast()
	})
	defer timer.Stop()
	for j.streams > 0 && !late {
		j.streamEnded.Wait()
	}
}
