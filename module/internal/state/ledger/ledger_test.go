package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func newCopy(t *testing.T) InFile { return InFile(filepath.Join(t.TempDir(), "ledger.json")) }

// run reads the files, and returns the function that writes them.
func run(t *testing.T, files ...InFile) (*Ledger, func()) {
	var copies []*Copy
	for _, file := range files {
		copies = append(copies, &Copy{Store: file})
	}
	l := Read(t.Context(), copies...)
	return l, func() {
		if err := l.Write(t.Context(), copies...); err != nil {
			t.Error(err)
		}
	}
}

func TestWritersAtOnceAllLand(t *testing.T) {
	file := newCopy(t)
	var writers sync.WaitGroup
	for i := range 20 {
		l, write := run(t, file)
		l.Set(fmt.Sprint(i), Entry{Resources: 1})
		l.Add([]Apply{{Stack: fmt.Sprint(i)}})
		writers.Go(write)
	}
	writers.Wait()
	if l, _ := run(t, file); len(l.Entries()) != 20 || len(l.Applies()) != 20 {
		t.Errorf("%d entries and %d applies landed", len(l.Entries()), len(l.Applies()))
	}
}

func TestAStaleCopyBringsNothingBackAndAnUnchangedOneIsNotWritten(t *testing.T) {
	stale := newCopy(t)
	shared := newCopy(t)
	set := func(resources int, files ...InFile) {
		l, write := run(t, files...)
		l.Set("db", Entry{Resources: resources, Time: time.Now()})
		write()
	}
	set(3, stale, shared)
	set(0, shared)
	if l, _ := run(t, shared, stale); l.Entry("db").Resources != 0 {
		t.Errorf("%+v", l.Entry("db"))
	}
	before, _ := os.Stat(string(shared))
	set(0, shared)
	if after, _ := os.Stat(string(shared)); !os.SameFile(before, after) {
		t.Error("it was written again")
	}
}

func TestWhatWasSeenLaterWinsWhicheverRunEndsLater(t *testing.T) {
	for name, slowly := range map[string]func(*Ledger, time.Time){
		"seen earlier": func(l *Ledger, seen time.Time) { l.Set("db", Entry{Address: "old", Time: seen}) },
		"not seen":     func(l *Ledger, _ time.Time) { l.Amend("db", func(e *Entry) { e.Creating = true }) },
	} {
		file := newCopy(t)
		start := time.Now()
		slow, endSlow := run(t, file)
		quick, endQuick := run(t, file)
		quick.Set("db", Entry{Address: "new", Time: start.Add(time.Minute)})
		endQuick()
		slowly(slow, start)
		endSlow()
		if l, _ := run(t, file); l.Entry("db").Address != "new" {
			t.Errorf("%s: %+v", name, l.Entry("db"))
		}
	}
}

func TestAClockThatIsBehindStillRecords(t *testing.T) {
	file := newCopy(t)
	for i, seen := range []time.Time{time.Now().Add(time.Hour), time.Now()} {
		l, write := run(t, file)
		l.Set("db", Entry{Resources: i + 1, Time: seen})
		write()
	}
	if l, _ := run(t, file); l.Entry("db").Resources != 2 {
		t.Errorf("%+v", l.Entry("db"))
	}
}

func TestTheHistoryKeepsTheNewestWithinItsBounds(t *testing.T) {
	l, _ := run(t, newCopy(t))
	start := time.Now()
	l.Add([]Apply{{Stack: "rare", Time: start}})
	for i := range 3 * mostOfStack {
		l.Add([]Apply{{Stack: "busy", Time: start.Add(time.Duration(i+1) * time.Second), Add: i + 1}})
	}
	applies := l.Applies()
	if len(applies) != mostOfStack+1 || applies[0].Add != 3*mostOfStack || applies[mostOfStack].Stack != "rare" {
		t.Errorf("%d applies, from %+v", len(applies), applies[0])
	}
	var many []Apply
	for i := range 2 * mostInAll {
		many = append(many, Apply{Stack: fmt.Sprint(i), Time: start})
	}
	l.Add(many)
	if len(l.Applies()) != mostInAll {
		t.Errorf("%d applies", len(l.Applies()))
	}
}

func TestACopyThatCannotBeReadIsNotWritten(t *testing.T) {
	for content, want := range map[string]string{
		"":              "damaged",
		"{":             "damaged",
		"[1]":           "damaged",
		`{"version":3}`: "upgrade tfgate",
		`{"version":2,"stacks":{},"history":{"version":2}}`: "upgrade tfgate",
	} {
		file := newCopy(t)
		if err := os.WriteFile(string(file), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		damaged := &Copy{Store: file}
		l := Read(t.Context(), damaged)
		l.Set("db", Entry{Resources: 1})
		err := l.Write(t.Context(), damaged)
		after, _ := os.ReadFile(string(file))
		if err != nil || string(after) != content || !strings.Contains(fmt.Sprint(damaged.Unreadable), want) {
			t.Errorf("%q: %v, %v, %q", content, err, damaged.Unreadable, after)
		}
	}
}

func TestAnOlderLedgersAddressLosesItsSignature(t *testing.T) {
	read, err := decode([]byte(`{"version": 1, "stacks": {"a": {"address": "https://host/s?key=a&sig=HUSH"}}}`))
	if err != nil || read.Stacks["a"].Address != "https://host/s?key=a" {
		t.Errorf("got %v, %v", read, err)
	}
}
