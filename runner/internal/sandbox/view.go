package sandbox

import "path/filepath"

// A View is a private file system for a sealed Enclosure: the machine's own, with some folders replaced. What is
// written to those is held in memory, and ends with the Enclosure. In a View, the Unix sockets of programs outside
// it are treated like other raw connections: connected if the Spec is Open, and else blocked.
type View struct {
	// Mounts are made in order, so a folder must come before those inside it.
	Mounts []Mount
	// Ports are the loopback ports of servers in the Enclosure. A connection to one never leaves it, even while
	// nothing listens there yet.
	Ports []int
	// NotRoot makes root appear as the user nobody, since database servers refuse to run as root.
	NotRoot bool
}

// A Mount is a private folder.
type Mount struct {
	// Name lets the Enclosure's methods find it. It may be empty.
	Name string
	// Layers are the folders whose files it starts with, the topmost first. They are never written.
	// Without layers it starts empty.
	Layers []string
	// Hide lists paths in the layers that it starts without.
	Hide []string
	// Targets are the paths at which it appears.
	Targets []string
	// MayBeGone leaves it out if its only layer has been removed, as another program's temporary folder may be.
	MayBeGone bool
}

// The parts of a Mount's storage.
const (
	mergedPart = "merged"
	upperPart  = "upper"
	workPart   = "work"
	maskPart   = "mask"
)

// Folder returns the path at which this process can read and write the named Mount, until Close.
func (e *Enclosure) Folder(name string) string { return filepath.Join(e.folders, name, mergedPart) }

// Written returns a folder that has an entry for each path that was written, made or removed in the named Mount,
// which must have layers. See also ReplacesFolder.
func (e *Enclosure) Written(name string) string { return filepath.Join(e.folders, name, upperPart) }
