package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func everywhere(string, Store) bool { return true }

func read(t *testing.T, stores ...Store) *Ledger {
	return Read(t.Context(), stores, func(warning string) { t.Error(warning) })
}

func TestWritersAtOnceAllLand(t *testing.T) {
	file := File(filepath.Join(t.TempDir(), "ledger.json"))
	var writers sync.WaitGroup
	for i := range 20 {
		l := read(t, file)
		l.Set(fmt.Sprint(i), Entry{Resources: 1})
		writers.Go(func() { l.Write(t.Context(), everywhere) })
	}
	writers.Wait()
	if entries := read(t, file).Entries(); len(entries) != 20 {
		t.Errorf("%d entries landed", len(entries))
	}
}

func TestAStaleCopyBringsNothingBackAndAnUnchangedOneIsNotWritten(t *testing.T) {
	stale, shared := File(filepath.Join(t.TempDir(), "a")), File(filepath.Join(t.TempDir(), "b"))
	set := func(resources int, stores ...Store) {
		l := read(t, stores...)
		l.Set("db", Entry{Resources: resources})
		l.Write(t.Context(), everywhere)
	}
	set(3, stale, shared)
	set(0, shared)
	if entry := read(t, shared, stale).Entries()["db"]; entry.Resources != 0 {
		t.Errorf("%+v", entry)
	}
	before, _ := os.Stat(string(shared))
	set(0, shared)
	if after, _ := os.Stat(string(shared)); !os.SameFile(before, after) {
		t.Error("it was written again")
	}
}
