package workdir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/filelock"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Whoever finds a folder free removes what a killed run left, and puts its own files there. Others that need the very
// same files join it, and the last to leave removes them. The lock is on the folder itself, so it holds between
// processes and needs no file. The claim lists our files: it is written before them, and removed after them.

const (
	claimFile    = ".tfgate-run"
	claimVersion = 1
)

type claim struct {
	Version int `json:"version"`
	// Key is the same for runs that can share the folder.
	Key   string   `json:"key"`
	Files []string `json:"files"`
	// ForUser holds the digest of each file that the user has asked for. With another content, it is theirs.
	ForUser map[string]string `json:"for_user,omitempty"`
}

func readClaim(dir string) (found claim) {
	content, _ := os.ReadFile(filepath.Join(dir, claimFile)) // most of the time there is none
	_ = json.Unmarshal(content, &found)                      // one that is cut short was written before any file
	return found
}

func (c claim) write(dir string) error {
	content, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, claimFile), content, 0o644)
}

// IsOurs reports whether a file lies in a stack's folder only while a run has its turn there.
func IsOurs(path string) bool {
	name := filepath.Base(path)
	if name == LockFile {
		return slices.Contains(readClaim(filepath.Dir(path)).Files, LockFile)
	}
	return name == claimFile || tfconfig.IsGenerated(name)
}

// IsClaimed does that for the files of a stack's generate, which may have any name.
func IsClaimed(path string) bool { return readClaim(filepath.Dir(path)).hasWritten(path) }

func (c claim) hasWritten(path string) bool {
	written, isListed := c.ForUser[filepath.Base(path)]
	if !isListed {
		return false
	}
	found, _ := os.ReadFile(path) // one that is being written is empty so far, and one that has gone was ours
	return len(found) == 0 || digest.Of(found) == written
}

// PassingFiles names all that may lie there so.
func PassingFiles() []string {
	return append([]string{claimFile, LockFile}, tfconfig.GeneratedFiles...)
}

// Needs is what a run needs of its folder. The zero value needs only that no other run's files are there.
type Needs struct {
	// Files holds those that we generate, by name. In the user's tree, none may hold a secret.
	Files map[string][]byte
	// ForUser holds the text of those that the user has asked for. They are never hidden.
	ForUser map[string]string
	// LockFile is where the stack's lock file is kept between runs, if the folder has none of the user's.
	LockFile string
	// Borrowed holds the path of each further file to show, by name.
	Borrowed map[string]string
	// Alone keeps every other run out.
	Alone bool
}

// Names lists the files of ours that the folder then has.
func (n Needs) Names() []string {
	if n.isEmpty() {
		return nil
	}
	return append(slices.Sorted(maps.Keys(n.Files)), claimFile)
}

func (n Needs) isEmpty() bool {
	return len(n.Files)+len(n.ForUser)+len(n.Borrowed) == 0 && n.LockFile == ""
}

// Turn is a run's time in a folder. Leave it after use.
type Turn struct {
	dir   string
	needs Needs
	key   string
	lock  *filelock.Folder
	// claim is the one that the folder has.
	claim claim
}

// Enter waits until the folder can be had as it is needed. It calls waiting if that takes long.
func Enter(ctx context.Context, dir string, needs Needs, waiting func()) (*Turn, error) {
	lock, err := filelock.OpenFolder(dir)
	if err != nil {
		return nil, err
	}
	t := &Turn{dir: dir, needs: needs, lock: lock}
	if !needs.isEmpty() {
		kept, _ := os.ReadFile(needs.LockFile) // absent before the first init
		t.key = digest.OfValues(needs.Files, needs.ForUser, needs.Borrowed, kept)
	}
	if err := filelock.Until(ctx, waiting, t.tryEnter); err != nil {
		return nil, errors.Join(fmt.Errorf("taking a turn in %s: %w", dir, err), t.release())
	}
	return t, nil
}

func (t *Turn) tryEnter() (bool, error) {
	isFree, err := t.lock.TryOwn()
	if err != nil {
		return false, err
	}
	if isFree {
		if err := t.furnish(); err != nil {
			return false, err
		}
	}
	if t.needs.Alone {
		return isFree, nil
	}
	isShared, err := t.lock.TryShare()
	if err != nil || !isShared {
		return false, err
	}
	t.claim = readClaim(t.dir)
	if t.claim.Key == t.key {
		return true, nil
	}
	return false, t.lock.Unlock()
}

func (t *Turn) path(name string) string { return filepath.Join(t.dir, name) }

func (t *Turn) furnish() error {
	if err := disownCommittedLockFile(t.dir); err != nil {
		return err
	}
	if err := sweep(t.dir); err != nil {
		return err
	}
	if t.needs.isEmpty() {
		return nil
	}
	t.claim = claim{Version: claimVersion, Key: t.key, Files: slices.Sorted(maps.Keys(t.needs.Files))}
	t.claim.ForUser = map[string]string{}
	for name, text := range t.needs.ForUser {
		if tree.Exists(t.path(name)) {
			return fmt.Errorf("generate would overwrite its file %s; remove one", name)
		}
		t.claim.ForUser[name] = digest.Of([]byte(text))
	}
	copied := t.toCopy()
	for name := range copied {
		for ; !tree.Exists(t.path(name)); name = filepath.Dir(name) {
			t.claim.Files = append(t.claim.Files, name)
		}
	}
	if err := t.show(); err != nil {
		return err
	}
	for name, text := range t.needs.ForUser {
		if err := os.WriteFile(t.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	for name, path := range copied {
		if err := t.lend(name, path); err != nil {
			return err
		}
	}
	return nil
}

// lend links a borrowed file, which may be a key. The lock file is copied, since init replaces it.
func (t *Turn) lend(name, path string) error {
	switch {
	case !tree.Exists(path) || tree.Exists(t.path(name)):
		return nil
	case name == LockFile:
		return tree.Copy(path, t.path(name))
	}
	if err := os.MkdirAll(filepath.Dir(t.path(name)), 0o755); err != nil {
		return err
	}
	return os.Symlink(path, t.path(name))
}

// disownCommittedLockFile spares one that a killed run left, and that the user has since put into git.
func disownCommittedLockFile(dir string) error {
	left := readClaim(dir)
	if !slices.Contains(left.Files, LockFile) {
		return nil
	}
	git := process.Program{
		Path: "git",
		Dir:  dir,
		Env:  process.Env{"PATH": os.Getenv("PATH"), "HOME": os.Getenv("HOME")},
	}
	if _, err := git.Run(context.Background(), nil, "ls-files", "--error-unmatch", LockFile); err != nil {
		return nil //nolint:nilerr // it is not in git
	}
	left.Files = slices.DeleteFunc(left.Files, func(name string) bool { return name == LockFile })
	return left.write(dir)
}

func (t *Turn) toCopy() map[string]string {
	copied := map[string]string{}
	maps.Copy(copied, t.needs.Borrowed)
	if t.needs.LockFile != "" {
		copied[LockFile] = t.needs.LockFile
	}
	return copied
}

// show writes the claim and the generated files.
func (t *Turn) show() error {
	for name := range t.needs.Files {
		if tree.Exists(t.path(name)) {
			return fmt.Errorf("it has a file named %s, which tfgate must write; rename it", name)
		}
	}
	if err := t.claim.write(t.dir); err != nil {
		return err
	}
	for name, content := range t.needs.Files {
		mode := fs.FileMode(0o644)
		if name == tfconfig.VariablesFile {
			mode = 0o600
		}
		if err := os.WriteFile(t.path(name), content, mode); err != nil {
			return err
		}
	}
	return nil
}

// Unseen runs work while the folder holds none of the files that we generate. It needs a turn alone.
func (t *Turn) Unseen(work func() error) error {
	for _, name := range t.needs.Names() {
		// After a kill, nothing else would tell that the user's generated files are ours.
		if name == claimFile && len(t.needs.ForUser) > 0 {
			continue
		}
		if err := tree.Remove(t.path(name)); err != nil {
			return err
		}
	}
	failure := work()
	if t.needs.isEmpty() {
		return failure
	}
	return errors.Join(failure, t.show())
}

// IsAlone reports whether no other run shares the folder.
func (t *Turn) IsAlone() bool { return t.needs.Alone }

// Files gives the generated files, by name.
func (t *Turn) Files() map[string][]byte { return t.needs.Files }

// Link shows a private file under a name of ours. It needs a turn alone.
func (t *Turn) Link(name, target string) error {
	t.claim.Files = append(t.claim.Files, name)
	if err := t.claim.write(t.dir); err != nil {
		return err
	}
	if err := tree.Remove(t.path(name)); err != nil {
		return err
	}
	return os.Symlink(target, t.path(name))
}

// BlockErroredState serves applies that share the folder, where each would write its unsaved state over the other's.
// With a folder in that file's place, Terraform prints the state, and each run keeps its own.
func (t *Turn) BlockErroredState() {
	if !t.needs.Alone && !t.needs.isEmpty() {
		_ = os.Mkdir(t.path(ErroredState), 0o700) // another run has made it, or the user has such a file
	}
}

// KeepLockFile stores the lock file that the run has made. One that is the user's stays where it is.
func (t *Turn) KeepLockFile() error {
	if t.needs.LockFile == "" {
		return nil
	}
	if !slices.Contains(t.claim.Files, LockFile) {
		return tree.Remove(t.needs.LockFile)
	}
	content, err := os.ReadFile(t.path(LockFile))
	if err != nil {
		return tree.Remove(t.needs.LockFile) // it needs no provider
	}
	return os.WriteFile(t.needs.LockFile, content, 0o644)
}

// Leave removes our files, unless another run still needs them.
func (t *Turn) Leave() error { return errors.Join(t.KeepLockFile(), t.release()) }

// Abandon leaves our files for a person's own commands. The next turn removes them.
func (t *Turn) Abandon() error { return t.lock.Close() }

func (t *Turn) release() error {
	defer t.lock.Close()
	if err := t.lock.Unlock(); err != nil {
		return err
	}
	isLast, err := t.lock.TryOwn()
	if err != nil || !isLast {
		return err
	}
	return sweep(t.dir)
}

// sweep removes every file of ours from a folder that no run is in.
func sweep(dir string) error {
	if remote := filepath.Join(dir, tfconfig.RemoteVariablesFile); tree.Exists(remote) {
		if err := os.Remove(remote); err != nil {
			return err
		}
	}
	if !tree.Exists(filepath.Join(dir, claimFile)) {
		return nil
	}
	left := readClaim(dir)
	names := left.Files
	for name := range left.ForUser {
		if left.hasWritten(filepath.Join(dir, name)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Backward(append(names, ErroredState)) {
		path := filepath.Join(dir, name)
		if name == ErroredState || tree.IsDir(path) && tree.LinkTarget(path) == "" {
			_ = syscall.Rmdir(path) // a file, or a folder that is not empty, is not ours
		} else if err := tree.Remove(path); err != nil {
			return err
		}
	}
	return os.Remove(filepath.Join(dir, claimFile))
}
