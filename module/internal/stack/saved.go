package stack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/planfile"
)

// Save writes the plan to a file that only its owner can read.
func (s *Stack) Save(planned *Planned, file string) error {
	content, err := s.savable(planned)
	if err != nil {
		return fmt.Errorf("the plan cannot be saved: %w", err)
	}
	file = s.Path(file)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	if err := renameio.WriteFile(file, content, 0o600, renameio.WithStaticPermissions(0o600)); err != nil {
		return fmt.Errorf("saving the plan to %s: %w", file, err)
	}
	planned.File, planned.Digest = file, digest.Of(content)
	return nil
}

func (s *Stack) savable(planned *Planned) ([]byte, error) {
	switch {
	case planned.Opaque:
		return nil, errors.New("the backend does not hand over its plans; use a cloud block, which does, or leave out plan_file")
	case s.standIn == nil:
		return planned.content, nil
	case s.migrated:
		return nil, errors.New("the state has yet to move to the new backend; run the migration first")
	case planned.archive == nil:
		return nil, fmt.Errorf("it is encrypted, and workspace %q does not exist; plan outside check mode, which creates it", s.workspace)
	}
	b, err := s.backend()
	if err != nil {
		return nil, err
	}
	return planfile.WithBackend(planned.content, b.Backend, s.workspace)
}

// Load reads a saved plan, proves that it was made for this run, and asks the gate. An empty wanted accepts any digest.
func (s *Stack) Load(ctx context.Context, file, wanted string) (planned *Planned, err error) {
	planned = &Planned{Plan: &plan.Plan{HasChanges: true}, File: s.Path(file)}
	planned.content, err = os.ReadFile(planned.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("plan_file %s does not exist, so nothing was applied; make it with state: planned", planned.File)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	if planned.Digest = digest.Of(planned.content); wanted != "" && !digest.Matches(planned.Digest, wanted) {
		return nil, fmt.Errorf("%s is not the approved plan: its digest is %s, not %s; plan and approve again", file, planned.Digest, wanted)
	}
	if planfile.CutShort(planned.content) {
		return nil, fmt.Errorf("%s cannot be read as a plan: it is cut short at %d bytes; copy it again, or plan again", file, len(planned.content))
	}
	if planned.path, err = s.writePrivate(privatePlan, planned.content); err != nil {
		return nil, err
	}
	planned.archive, _ = planfile.Read(planned.content) // checkBinding warns, and Terraform says if it is no plan at all
	// Before `show`, which would use the plan's own backend.
	if err := s.checkBinding(planned); err != nil {
		return nil, fmt.Errorf("%s %w", file, err)
	}
	if err := s.adoptProviders(ctx, planned); err != nil {
		return nil, err
	}
	if err := s.describe(ctx, planned); err != nil {
		return nil, fmt.Errorf("%s cannot be read as a plan for this project: %w", file, err)
	}
	if s.config.Destroy {
		if err := planned.OnlyRemoves(); err != nil {
			return planned, fmt.Errorf("%s is no plan to destroy: %w; apply it with state: present, or plan again with destroy: true", file, err)
		}
	}
	return planned, s.config.Gate.Allow(planned.Plan)
}

// adoptProviders serves a plan that came without its lock file, for which init may have picked newer providers.
func (s *Stack) adoptProviders(ctx context.Context, planned *Planned) error {
	picked, _ := os.ReadFile(s.Path(LockFile)) // absent if the project needs no provider
	if !s.madeLockFile || planned.archive == nil || !bytes.Contains(planned.archive.LockFile, []byte("provider")) ||
		bytes.Equal(picked, planned.archive.LockFile) {
		return nil
	}
	if err := renameio.WriteFile(s.Path(LockFile), planned.archive.LockFile, 0o644); err != nil {
		return err
	}
	s.config.Init.Upgrade = false
	return s.initialise(ctx)
}

func (s *Stack) describe(ctx context.Context, planned *Planned) (err error) {
	err = s.retryAfterInit(ctx, func() error {
		if s.config.DryRun {
			if err := s.spareWorkspace(ctx); err != nil {
				return err
			}
		}
		return s.inspect(ctx, planned)
	})
	if err != nil {
		return err
	}
	planned.run, err = s.show(ctx, planned.path)
	planned.Text = engine.PlanText(planned.run.Stdout)
	return err
}
