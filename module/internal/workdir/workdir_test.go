package workdir

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

// contentOf lists each file as NAME=CONTENT.
func contentOf(t *testing.T, dir string) string {
	t.Helper()
	var files []string
	must(t, tree.Walk(t.Context(), dir, func(name string, found fs.DirEntry) error {
		if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			files = append(files, name+"="+string(content))
		}
		return nil
	}))
	return strings.Join(files, " ")
}

func generating(content string) Needs {
	return Needs{Files: map[string][]byte{tfconfig.BackendFile: []byte(content)}}
}

func TestWhoMayShareAFolder(t *testing.T) {
	alone := generating("a")
	alone.Alone = true
	for name, c := range map[string]struct {
		first, second Needs
		want          bool
	}{
		"two projects":          {Needs{}, Needs{}, true},
		"the same files":        {generating("a"), generating("a"), true},
		"other files":           {generating("a"), generating("b"), false},
		"a project and a stack": {generating("a"), Needs{}, false},
		"a stack and a project": {Needs{}, generating("a"), false},
		"the first is alone":    {alone, generating("a"), false},
		"the second is alone":   {generating("a"), alone, false},
	} {
		dir := t.TempDir()
		first, err := Enter(t.Context(), dir, c.first, func() {})
		must(t, err)
		// It gets one try.
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		second, err := Enter(ended, dir, c.second, func() {})
		if (err == nil) != c.want {
			t.Errorf("%s: %v", name, err)
		}
		must(t, first.Leave())
		if second != nil {
			if tree.Exists(filepath.Join(dir, tfconfig.BackendFile)) != (c.second.Files != nil) {
				t.Errorf("%s: the first took the second's file", name)
			}
			must(t, second.Leave())
		}
		if left := contentOf(t, dir); left != "" {
			t.Errorf("%s: left %s", name, left)
		}
	}
}

func TestEachTurnHasItsOwnFilesAndTheLastLeavesNone(t *testing.T) {
	dir := t.TempDir()
	var running sync.WaitGroup
	for seed := range uint64(8) {
		running.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 20 {
				content := []string{"a", "b"}[random.IntN(2)]
				needs := generating(content)
				needs.Alone = random.IntN(4) == 0
				turn, err := Enter(t.Context(), dir, needs, func() {})
				if err != nil {
					t.Error(err)
					return
				}
				found, _ := os.ReadFile(filepath.Join(dir, tfconfig.BackendFile))
				if err := turn.Leave(); err != nil || string(found) != content {
					t.Errorf("found %q for %q, %v", found, content, err)
				}
			}
		})
	}
	running.Wait()
	if left := contentOf(t, dir); left != "" {
		t.Error(left)
	}
}

func TestTheNextTurnRemovesWhatAKilledOneLeft(t *testing.T) {
	for usersLockFile, want := range map[string]string{"": "main.tf=m", "theirs": LockFile + "=theirs main.tf=m"} {
		dir := t.TempDir()
		work := t.TempDir()
		write(t, filepath.Join(dir, "main.tf"), "m")
		if usersLockFile != "" {
			write(t, filepath.Join(dir, LockFile), usersLockFile)
		}
		write(t, filepath.Join(work, "kept"), "ours")
		needs := generating("a")
		needs.LockFile = filepath.Join(work, "kept")
		needs.Borrowed = map[string]string{"keys/id": needs.LockFile, "main.tf": needs.LockFile}
		killed, err := Enter(t.Context(), dir, needs, func() {})
		must(t, err)
		killed.BlockErroredState()
		must(t, killed.Abandon())

		next, err := Enter(t.Context(), dir, Needs{}, func() {})
		must(t, err)
		entries, _ := os.ReadDir(dir)
		if got := contentOf(t, dir); got != want || len(entries) != len(strings.Fields(want)) {
			t.Errorf("%s in %v", got, entries)
		}
		must(t, next.Leave())
	}
}

func copyOf(t *testing.T, root, home string, reads ...tfconfig.Read) *Copy {
	t.Helper()
	sources := &Sources{}
	sources.Add(Source{Dir: home, Label: "app"})
	c, err := Open(root, sources, func(string) {})
	must(t, err)
	c.Reach(reads)
	must(t, c.Fill(t.Context()))
	return c
}

func TestACopyFollowsItsSourcesAndKeepsWhatRunsWrote(t *testing.T) {
	root := tree.Resolved(t.TempDir())
	base := tree.Resolved(t.TempDir())
	for _, name := range []string{
		"app/main.tf", "app/old.tf", "app/conf", "app/terraform.tfstate", "data/a.yml", "data/b.txt", "far",
	} {
		write(t, filepath.Join(base, "one", name), "1")
	}
	c := copyOf(t, root, filepath.Join(base, "one/app"), tfconfig.Read{Path: "../data", Glob: "*.yml"})
	if got := contentOf(t, filepath.Dir(c.Dir)); got != "app/conf=1 app/main.tf=1 app/old.tf=1 data/a.yml=1" {
		t.Error(got)
	}
	for _, name := range []string{"conf", "key", "../hosts"} {
		write(t, filepath.Join(c.Dir, name), "run")
	}
	must(t, c.CarryOutside(nil))
	must(t, os.Remove(filepath.Join(base, "one/app/old.tf")))
	write(t, filepath.Join(base, "one/data/a.yml"), "22")
	must(t, os.Rename(filepath.Join(base, "one"), filepath.Join(base, "two")))

	c = copyOf(t, root, filepath.Join(base, "two/app"))
	if got := contentOf(t, filepath.Dir(c.Dir)); got != "app/conf=run app/key=run app/main.tf=1 data/a.yml=22" {
		t.Error(got)
	}
	carried, err := c.Carry(slices.Sorted(maps.Keys(c.WrittenFiles())))
	must(t, err)
	const want = "app/conf=1 app/key=run app/main.tf=1 app/terraform.tfstate=1 data/a.yml=22 data/b.txt=1 far=1 hosts=run"
	if got := contentOf(t, filepath.Join(base, "two")); got != want || strings.Join(carried, " ") != "key" {
		t.Error(got, carried)
	}
	if kept := contentOf(t, filepath.Join(root, "kept")); !strings.HasSuffix(kept, "/conf=run") {
		t.Error(kept)
	}
}
