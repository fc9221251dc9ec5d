package tree

import "syscall"

func changeTime(system *syscall.Stat_t) int64 { return system.Ctim.Nano() }
