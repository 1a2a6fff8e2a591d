package suite

// A Sidecar is a server that is started for each take, in its workspace and its network, before the agent.
type Sidecar struct {
	Name    string
	Command []string
	// Port is the loopback port on which it listens, or 0.
	Port int
	// Setup runs once, and every take starts with the files that it leaves in the workspace. It may be nil.
	Setup []string
	// Ready succeeds once the server can be used. It may be nil.
	Ready []string
}

// A State is a command that runs after the agent. Its output is recorded, and must stay the same.
type State struct {
	Name    string
	Command []string
}
