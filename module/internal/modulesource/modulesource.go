// Package modulesource has Terraform fetch a module that is to run as the root module.
package modulesource

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Packages is a folder of fetched modules. Its user keeps other runs out of those that it uses.
//
// A pin is a package's version, which may be empty, and the digest of its files, with an @ between them.
type Packages struct {
	Dir string
	// Approved holds the pins that a round was planned with.
	Approved map[string]string
	// Pins holds that of each source. Each is fetched once, so all stacks see the same one.
	Pins map[string]string
}

// Key names the package of a source.
func Key(source deployment.Module) string {
	return "module-" + digest.Short(digest.OfValues(secret.WithoutCredentials(source.Source), source.Version))
}

// Pinned gives the source with a pin's version.
func Pinned(source deployment.Module, pin string) deployment.Module {
	version, _, _ := strings.Cut(pin, "@")
	source.Version = cmp.Or(version, source.Version)
	return source
}

// record lies beside a package.
type record struct {
	Pin string `json:"pin"`
	// Within is the module's folder in the package.
	Within string `json:"within"`
}

const (
	recordFile = "package.json"
	filesDir   = "files"
	callName   = "root"
)

// Fetch returns the folder that holds the module's files.
func (p *Packages) Fetch(ctx context.Context, cli terraform.CLI, source deployment.Module) (workdir.Source, error) {
	key := Key(source)
	dir := filepath.Join(p.Dir, key)
	approved := p.Approved[key]
	source = Pinned(source, approved)
	var kept record
	content, _ := os.ReadFile(filepath.Join(dir, recordFile)) // absent before the first fetch
	_ = json.Unmarshal(content, &kept)                        // a damaged one is fetched again

	isExact := tfconfig.Call{Source: source.Source, Version: source.Version}.IsPinned()
	isCurrent := kept.Pin != "" && (kept.Pin == cmp.Or(p.Pins[key], approved) || isExact && approved == "")
	if !isCurrent {
		var err error
		kept, err = download(ctx, cli, source, dir)
		if err != nil {
			return workdir.Source{}, fmt.Errorf("fetching the module %s: %w", source.Source, err)
		}
	}
	if approved != "" && kept.Pin != approved {
		return workdir.Source{}, fmt.Errorf(
			"the module %s has changed since the plan; plan and approve again",
			source.Source,
		)
	}
	p.Pins[key] = kept.Pin
	// A copy mirrors it at one place, whatever the version.
	return workdir.Source{
		Dir:   filepath.Join(dir, filesDir, kept.Within),
		Place: filepath.Join(p.Dir, "module", kept.Within),
		Label: source.Source,
	}, nil
}

// download calls the module from a configuration that has nothing else.
func download(ctx context.Context, cli terraform.CLI, source deployment.Module, dir string) (record, error) {
	scratch := filepath.Join(dir, "caller")
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(scratch, 0o700)); err != nil {
		return record{}, err
	}
	defer os.RemoveAll(scratch)
	if err := writeCaller(scratch, source); err != nil {
		return record{}, err
	}
	cli.Dir = scratch
	cli.Env = cli.Env.Without("TF_DATA_DIR", "TF_CLI_ARGS", "TF_WORKSPACE")
	got, err := cli.GetOne(ctx, callName)
	if err != nil {
		return record{}, err
	}
	fetched := filepath.Join(scratch, workdir.DataDir, "modules", callName)
	made := record{Within: tree.Relative(fetched, tree.From(scratch, got.Dir))}
	files := filepath.Join(dir, filesDir)
	if err := errors.Join(os.RemoveAll(filepath.Join(fetched, ".git")), os.Rename(fetched, files)); err != nil {
		return record{}, err
	}
	sum, err := digestOf(ctx, files)
	if err != nil {
		return record{}, err
	}
	made.Pin = got.Version + "@" + sum
	encoded, _ := json.Marshal(made) // plain data always encodes
	return made, os.WriteFile(filepath.Join(dir, recordFile), encoded, 0o600)
}

func writeCaller(dir string, source deployment.Module) error {
	call := map[string]any{"source": source.Source}
	if source.Version != "" {
		call["version"] = source.Version
	}
	file := hclwrite.NewEmptyFile()
	if err := tfconfig.WriteSettings(
		file.Body().AppendNewBlock("module", []string{callName}).Body(),
		call,
		nil,
	); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "main.tf"), file.Bytes(), 0o600)
}

func digestOf(ctx context.Context, dir string) (string, error) {
	sums := map[string]string{}
	err := tree.Walk(ctx, dir, func(name string, found fs.DirEntry) (err error) {
		if found.Type().IsRegular() {
			sums[name], err = tree.FileDigest(filepath.Join(dir, name))
		}
		return err
	})
	return digest.Short(digest.OfValues(sums)), err
}
