package world

import (
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

// fromRecordingButForNoise answers a query that differs from a recorded one only in values that are known to be noise.
func fromRecordingButForNoise(t *tape.Tape, q query) (answer, bool) {
	step := t.NextButForNoise(q.Query, q.effect)
	return answer{from: trace.FromRecording, step: step}, step != nil
}
