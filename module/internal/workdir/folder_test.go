package workdir

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// scene is a stack in the folder "repo/app", with its work folder in "repo/.tfgate".
type scene struct {
	testing.TB
	repo     string
	warnings []string
}

func newScene(t testing.TB, files map[string]string) *scene {
	s := &scene{TB: t, repo: filepath.Join(Resolved(t.TempDir()), "repo")}
	s.write(s.repo, files)
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write makes files in dir. Empty content removes one.
func (s *scene) write(dir string, files map[string]string) {
	s.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		s.must(os.RemoveAll(path))
		if content != "" {
			s.must(os.MkdirAll(filepath.Dir(path), 0o755))
			s.must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func (s *scene) open(dirs ...string) *Folder {
	s.Helper()
	work := filepath.Join(s.repo, ".tfgate", "work")
	sources := &Sources{Base: s.repo, Hidden: []string{work}}
	for _, dir := range append([]string{"app"}, dirs...) {
		sources.Add(Source{Dir: filepath.Join(s.repo, dir), Label: dir})
	}
	f, err := Open(s.Context(), filepath.Join(work, "app"), sources, func(message string) { s.warnings = append(s.warnings, message) })
	s.must(err)
	s.must(f.Enter(s.Context()))
	return f
}

// expect reads files in dir. Empty content stands for a missing one.
func (s *scene) expect(dir string, files map[string]string) {
	s.Helper()
	for name, want := range files {
		if got, _ := os.ReadFile(dir + "/" + name); string(got) != want {
			s.Errorf("%s holds %.20q, want %.20q", name, got, want)
		}
	}
}

type files = map[string]string

func TestTheNextRunSees(t *testing.T) {
	for name, c := range map[string]struct {
		runWrites, userWrites, want files
		warns                       bool
	}{
		"an edit":                     {nil, files{"sub/a": "edited"}, files{"sub/a": "edited"}, false},
		"no deleted source":           {nil, files{"sub": ""}, files{"sub/a": ""}, false},
		"a folder that became a file": {nil, files{"sub": "file"}, files{"sub": "file"}, false},
		"a written file":              {files{"sub/key": "k"}, files{"sub": ""}, files{"sub/key": "k", "sub/a": ""}, false},
		"a write over a source":       {files{"sub/a": "run"}, nil, files{"sub/a": "run"}, false},
		"an edit over such a write":   {files{"sub/a": "run"}, files{"sub/a": "edited"}, files{"sub/a": "edited"}, true},
		"a new source over a write":   {files{"key": "k"}, files{"key": "user's"}, files{"key": "user's"}, true},
		"a source that a run removed": {files{"sub/a": ""}, nil, files{"sub/a": "a"}, false},
		"the user's lock file":        {files{LockFile: "init's"}, files{LockFile: "user's"}, files{LockFile: "user's"}, false},
		"no state from a run by hand": {nil, files{"terraform.tfstate": "s", "sub/x.tfstate": "s"}, files{"terraform.tfstate": "", "sub/x.tfstate": "s"}, false},
	} {
		for _, killed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, killed), func(t *testing.T) {
				s := newScene(t, files{"app/main.tf": "m", "app/sub/a": "a"})
				f := s.open()
				if s.write(f.Dir, c.runWrites); !killed {
					s.must(f.Close())
				}
				s.write(f.Home, c.userWrites)
				s.expect(s.open().Dir, c.want)
				if (len(s.warnings) > 0) != c.warns {
					t.Errorf("warnings: %q", s.warnings)
				}
			})
		}
	}
}

func TestWritesOutsideLandAfterAKilledRunToo(t *testing.T) {
	s := newScene(t, files{"app/main.tf": "m", "users/ann": "a"})
	f := s.open()
	s.write(f.Dir, files{"../new/hosts": "h"})
	s.must(s.open().Close())
	s.expect(s.repo, files{"new/hosts": "h", "users/ann": "a"})
}

func TestNothingOfTheUsersIsDeleted(t *testing.T) {
	for name, remove := range map[string]func(*Folder) string{
		"the run removes a folder": func(f *Folder) string { return f.path("../users") },
		"a cleaner removes ours":   func(f *Folder) string { return f.root },
	} {
		s := newScene(t, files{"app/main.tf": "m", "users/ann": "a", "note": "n"})
		f := s.open()
		s.must(os.RemoveAll(remove(f)))
		if err := f.Close(); err != nil {
			t.Error(name, err)
		}
		s.expect(s.repo, files{"users/ann": "a", "note": "n"})
	}
}

func TestALargeFileIsLinkedUntilAnApply(t *testing.T) {
	large := strings.Repeat("x", largestCopy+1)
	s := newScene(t, files{"app/large": large})
	f := s.open()
	if len(f.hardLinks()) != 1 {
		t.Fatal("it was copied")
	}
	s.must(f.BeforeApply(t.Context()))
	s.must(os.WriteFile(f.path("large"), []byte("run"), 0o644))
	s.expect(f.Home, files{"large": large})
	if !slices.Equal(f.Written(), []string{f.path("large")}) {
		t.Errorf("written: %q", f.Written())
	}
}

func TestEachSourceBringsItsSurroundings(t *testing.T) {
	s := newScene(t, files{"app/a.tf": "a", "modules/one/m": "1", "x": "first", "other/overlay/b.tf": "b", "other/modules/two/m": "2", "other/x": "second"})
	s.expect(s.open("other/overlay").Dir, files{"b.tf": "b", "../modules/one/m": "1", "../modules/two/m": "2", "../x": "first"})
}

func TestNoLinkLeadsBackIntoTheMirrorOrOutlivesTheRun(t *testing.T) {
	s := newScene(t, files{"app/main.tf": "m", ".tfgate/state/s": "s"})
	f := s.open()
	s.expect(f.Dir, files{"../.tfgate/state/s": "s", "../.tfgate/work/app/folder.json": ""})
	s.must(f.Close())
	s.must(walk(t.Context(), f.mirror(), func(name string, found os.DirEntry) error {
		if !found.IsDir() {
			t.Errorf("%s is left", name)
		}
		return nil
	}))
}

func BenchmarkUnchangedSources(b *testing.B) {
	many := files{}
	for i := range 10_000 {
		many[fmt.Sprintf("app/node_modules/package-%d/%d.js", i/10, i)] = "x"
	}
	s := newScene(b, many)
	s.must(s.open().Close())
	for b.Loop() {
		f := s.open()
		f.Written()
		s.must(f.Close())
	}
}
