package stack

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/planfile"
	"github.com/tfgate/tfgate/module/internal/policy"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

const privatePlan = "plan.tfplan"

// Planned is a plan, with the file that can be applied.
type Planned struct {
	*plan.Plan
	// File and Digest are those of the user's copy, if there is one.
	File, Digest string
	Started      time.Time
	// Stored is the state that the plan was made against, without its content. It is Sealed if the plan does not show it.
	Stored terraform.State

	// Findings holds what the policies say of it.
	Findings []policy.Finding

	content []byte
	// storedAddresses holds the instances in the state, if a rule needs them.
	storedAddresses []string
	// archive is nil if the file is encrypted or remote.
	archive *planfile.Archive
	// shown is the plan's JSON, if that has been needed.
	shown string
	run   process.Run
	// refreshed says that Terraform read the resources anew for it.
	refreshed bool
	// sparesWorkspace says that it may have been made without creating its workspace.
	sparesWorkspace bool
}

// OnEmptyState reports whether the plan starts from nothing, as that of a stack that lost its state would.
func (p *Planned) OnEmptyState() bool {
	return p.Stored.Empty() || p.Stored.Sealed && !p.Opaque && p.Existing == 0
}

// DropFile frees the plan's file, which holds the whole state twice. After it, the plan can only be reported.
func (p *Planned) DropFile() {
	p.content = nil
	p.archive = nil
	p.storedAddresses = nil
	p.shown = ""
}

// Dependencies is the digest of the modules and the providers that it was made with.
func (p *Planned) Dependencies() string {
	if p.archive == nil {
		return ""
	}
	return digest.OfValues(
		planfile.ModuleFiles(p.content),
		tfconfig.LockedVersions(p.archive.LockFile),
		p.archive.Version,
	)
}

// Summary is the plan as a result shows it.
func (p *Planned) Summary() plan.Summary {
	summary := p.Plan.Summary()
	if p.File != "" {
		summary.File = &p.File
		summary.Digest = &p.Digest
	}
	return summary
}

// planner makes and reads plans.
type planner struct{ *Connection }

func (p planner) plan(ctx context.Context) (*Planned, error) {
	path, err := p.private.write(privatePlan, nil)
	if err != nil {
		return nil, err
	}
	command := p.planCommand(append(slices.Clone(p.variables.planFlags), "-out="+path)...)
	if p.config.Furnishing.AroundPlan != nil {
		command = p.unseen(command)
	}
	planned, err := p.run(ctx, command)
	if terraform.Is(err, terraform.PlanNotSavable) {
		return p.planOnServer(ctx)
	}
	if err != nil {
		return nil, err
	}
	planned.content, err = os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// Terraform does not notice when the end of the file fails to be written.
	if planfile.CutShort(planned.content) {
		return nil, fmt.Errorf("the plan could not be written whole; is the disk of %s full?", os.TempDir())
	}
	if p.plansWithoutBackend() {
		if err := p.giveBackend(planned); err != nil {
			return nil, err
		}
	}
	planned.archive, _ = planfile.Read(planned.content) // without it, `show` has all but the types of unknown outputs
	return planned, p.inspect(ctx, planned, path)
}

// planCommand runs `plan` with the given CLI, and with further flags.
type planCommand func(ctx context.Context, cli terraform.CLI, more ...string) (terraform.Planning, error)

func (p planner) planCommand(flags ...string) planCommand {
	return func(ctx context.Context, cli terraform.CLI, more ...string) (terraform.Planning, error) {
		return cli.Plan(ctx, slices.Concat(p.inPrivate(p.flags.plan()), flags, more)...)
	}
}

func (p planner) run(ctx context.Context, command planCommand) (planned *Planned, err error) {
	once := func() error {
		ctx, cancel := process.WithTimeout(ctx, "plan", p.config.Timeouts.Plan.Duration)
		defer cancel()
		started := time.Now()
		planning, err := command(ctx, p.inWorkspace())
		made := &plan.Plan{
			HasChanges: planning.SaysChanges,
			Opaque:     planning.OnServer,
			Text:       terraform.PlanText(planning.Stdout),
		}
		planned = &Planned{
			Plan:      made,
			Started:   started,
			Stored:    terraform.State{Sealed: true},
			run:       planning.Run,
			refreshed: planning.Refreshed(),
		}
		return err
	}
	err = p.withInit(ctx, func() error {
		if p.config.DryRun || p.config.Destroy {
			if err := p.spareWorkspace(ctx); err != nil {
				return err
			}
		}
		err := once()
		// Unlike the others, the remote backend does not create a workspace for a plan.
		if p.workspace.onServer && terraform.Is(err, terraform.WorkspaceMissing) {
			err = p.createOnServer(ctx)
			if err == nil {
				err = once()
			}
		}
		return err
	})
	return planned, err
}

// inspect fills in the plan's changes and outputs. The exit code and the file must both say that a plan is empty.
func (p planner) inspect(ctx context.Context, planned *Planned, path string) error {
	isEmpty := !planned.HasChanges && planned.archive != nil && planned.archive.Quiet && len(p.config.Policies) == 0
	if !isEmpty && !p.readChanges(ctx, planned) {
		if err := p.show(ctx, planned, path); err != nil {
			return err
		}
	}
	return p.readArchive(planned)
}

// readChanges takes them from the plan's file, and reports whether that was enough. A policy needs all of the JSON.
func (p planner) readChanges(ctx context.Context, planned *Planned) bool {
	if planned.archive == nil || len(p.config.Policies) > 0 {
		return false
	}
	release, err := p.config.Release(ctx)
	if err != nil {
		return false
	}
	release.Version = planned.archive.Version
	making := plan.Making{Release: release, Text: planned.Text, Refreshed: planned.refreshed}
	parsed, err := plan.FromArchive(planned.archive, making, p.Secrets)
	if err != nil {
		return false
	}
	p.adopt(planned, parsed)
	return true
}

func (p planner) readArchive(planned *Planned) error {
	if archive := planned.archive; archive != nil {
		p.variables.learnSecrets(recordedValues(archive))
		stored := terraform.ParseState(archive.Stored)
		start := terraform.ParseState(archive.State)
		var err error
		planned.Present, err = plan.ParseOutputs(stored.OutputsJSON())
		if err != nil {
			return err
		}
		planned.Outputs, err = plan.ArchivedOutputs(archive)
		if err != nil {
			return err
		}
		if len(p.config.Forbid) > 0 {
			planned.storedAddresses = stored.Addresses()
		}
		stored = stored.Outline()
		stored.Lineage = start.Lineage
		stored.Serial = start.Serial
		planned.Stored = stored
		planned.Existing = stored.Resources
		planned.Version = archive.Version
	}
	p.learnOutputs(planned.Outputs)
	p.learnOutputs(planned.Present)
	return nil
}

func (p planner) show(ctx context.Context, planned *Planned, path string) (err error) {
	planned.shown, err = p.inWorkspace().ShowJSON(ctx, path)
	if err != nil {
		return err
	}
	parsed, err := plan.Parse(planned.shown, p.Secrets)
	if err != nil {
		return err
	}
	if err := (terraform.Release{Version: parsed.Version}).Supported(); err != nil {
		return err
	}
	p.adopt(planned, parsed)
	return nil
}

func (p planner) adopt(planned *Planned, parsed *plan.Plan) {
	// Terraform 0.13 plans every output anew, each time.
	if strings.HasPrefix(parsed.Version, "0.13.") {
		parsed.HasChanges = len(parsed.Changes) > 0 || planned.HasChanges && !p.config.Destroy
	} else if planned.HasChanges && !parsed.ChecksData {
		// The exit code knows of changes that the JSON does not show, such as those of -refresh-only.
		parsed.HasChanges = true
	}
	parsed.Text = planned.Text
	planned.Plan = parsed
}
