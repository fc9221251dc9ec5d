package tree

import (
	"io/fs"
	"syscall"
)

// Stamp tells one version of a file from another, without reading it. A copy's record stores it.
type Stamp struct {
	Mode   fs.FileMode `json:"m"`
	Size   int64       `json:"s,omitempty"`
	Time   int64       `json:"t,omitempty"`
	Target string      `json:"l,omitempty"`
	// These tell apart two files that a tool gave the same size and time.
	Inode   uint64 `json:"i,omitempty"`
	Changed int64  `json:"c,omitempty"`
	Digest  string `json:"d,omitempty"`
}

// StampOf takes what Lstat or Stat says of path.
func StampOf(path string, info fs.FileInfo) Stamp {
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		return Stamp{Mode: fs.ModeSymlink, Target: LinkTarget(path)}
	case fs.ModeDir:
		return Stamp{Mode: fs.ModeDir | info.Mode().Perm() | 0o700}
	}
	stamp := Stamp{Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Size: info.Size(), Time: info.ModTime().UnixNano()}
	if system, isUnix := info.Sys().(*syscall.Stat_t); isUnix {
		stamp.Inode = system.Ino
		stamp.Changed = changeTime(system)
	}
	return stamp
}

// LooksLike leaves out what a copy cannot share with its source.
// Times count in whole seconds if either has no more, since tar and some disks keep no more.
func (s Stamp) LooksLike(other Stamp) bool {
	if s.Time%1e9 == 0 || other.Time%1e9 == 0 {
		s.Time /= 1e9
		other.Time /= 1e9
	}
	return s.Mode == other.Mode && s.Size == other.Size && s.Time == other.Time && s.Target == other.Target
}
