package trace

// AddFilled appends a read that "retake fill" performed. The recorded agent never made it, so it is marked as
// Wrapped, like the other steps that answer a take but are no decision of the run.
func (t *Trace) AddFilled(step Step) {
	step.Wrapped = true
	step.Turn = 1
	if last := t.Step(len(t.Steps)); last != nil {
		step.Turn = last.Turn
	}
	t.Add(step)
}

// Filled reports whether a step of a recording was added by "retake fill".
func (s *Step) Filled() bool {
	return s.Wrapped && ((s.HTTP != nil && s.HTTP.From == FromFill) || (s.RPC != nil && s.RPC.From == FromFill))
}
