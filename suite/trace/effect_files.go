package trace

import "maps"

// WithFilesAsWrites returns the rules for a run whose file changes are not known. There the calls of a tool with
// EffectFiles are all that shows what it did, so they count as writes.
func (r *Rules) WithFilesAsWrites() *Rules {
	changed := r
	for name, rule := range r.Tools {
		if rule.Effect != EffectFiles {
			continue
		}
		if changed == r {
			changed = new(*r)
			changed.Tools = maps.Clone(r.Tools)
		}
		rule.Effect = EffectWrite
		changed.Tools[name] = rule
	}
	return changed
}

// beyondFiles returns the effect of a tool's work that leaves the workspace: a call to an MCP server or a wrapper
// is replayed, so it changes no file, and must gate by itself.
func beyondFiles(effect Effect) Effect {
	if effect == EffectFiles {
		return EffectWrite
	}
	return effect
}
